package template

import (
	"example.com/runner/internal/vault"
)

var vaultFilters = table{
	"vault(secret, salt?, vault_id?, wrap_object?)": func(c *call) any {
		plaintext, secret := toString(c.input), vaultSecret(c)
		c.Vault.Conceal(plaintext)
		if c.flag("wrap_object") {
			fail("wrap_object is not supported; without it the result is the encrypted text")
		}
		return string(must(vault.Encrypt([]byte(plaintext), secret, []byte(c.stringOr("salt", "")))))
	},
	"unvault(secret, vault_id?)": func(c *call) any {
		data := []byte(toString(c.input))
		if !vault.IsEncrypted(data) {
			return c.input
		}
		var keys vault.Keyring
		keys.Add(vaultSecret(c))
		plaintext, _, err := keys.Open(data)
		c.Vault.Conceal(string(plaintext))
		return string(must(plaintext, err))
	},
}

func vaultSecret(c *call) vault.Secret {
	secret := vault.Secret{ID: c.stringOr("vault_id", "filter_default"), Password: toString(c.arg("secret"))}
	c.Vault.Conceal(secret.Password)
	return secret
}

var vaultTests = table{
	"vault_encrypted": func(c *call) any {
		s, isText := c.input.(string)
		return isText && c.Vault.Revealed(s)
	},
	"vaulted_file": onPath(func(p string) any { return must(vault.IsEncryptedFile(p)) }),
}
