package fleet

// ListenScript lets the lab test cut the script off as a killed run would.
const ListenScript = listenScript
