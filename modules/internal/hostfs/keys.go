package hostfs

// DescribedKeys are the values that Describe adds.
const DescribedKeys = "state, mode, uid, gid, owner, group, size"
