package main

import (
	"encoding/base64"
	"encoding/hex"
	"strings"

	"golang.org/x/crypto/scrypt"
)

// hashPassword writes upstream's form, at a lower cost than its 15, which the form itself states.
func hashPassword(password, salt string) string {
	raw, _ := hex.DecodeString(salt)                            // a spoilt salt gives a hash that fits nothing
	key, _ := scrypt.Key([]byte(password), raw, 1<<8, 8, 1, 64) // the parameters are valid
	return "$1:" + salt + ":8:8:1:" + base64.RawStdEncoding.EncodeToString(key)
}

func passwordFits(password, stored string) bool {
	salt, _, _ := strings.Cut(strings.TrimPrefix(stored, "$1:"), ":")
	return hashPassword(password, salt) == stored
}
