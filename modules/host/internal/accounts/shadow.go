package accounts

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/runner"
)

type shadowArgs struct {
	Password       *string  `yaml:"password" secret:"true" doc:"Its password, already hashed, as by the password_hash filter."`
	UpdatePassword string   `yaml:"update_password" default:"always" choices:"always,on_create" doc:"Whether an existing user's password is set too."`
	PasswordLock   *bool    `yaml:"password_lock" doc:"Whether the password is locked. Keys still log in."`
	Expires        *float64 `yaml:"expires" doc:"When the account expires, in seconds since 1970; negative for never."`
}

func (a shadowArgs) check() error {
	if a.Password != nil && strings.ContainsAny(*a.Password, ":\r\n") {
		return errors.New("password is not a hash: it has a colon or a line break")
	}
	return nil
}

func (a shadowArgs) needsShadow() bool {
	return a.Password != nil || a.PasswordLock != nil || a.Expires != nil
}

// shadow has a user's hash, and the day of expiry, which is -1 for never.
type shadow struct {
	hash    string
	expires int
}

func shadowIn(result runner.Result, user string) (shadow, error) {
	entries, err := entriesIn(result, 9)
	if err != nil {
		return shadow{}, err
	}
	if len(entries) == 0 {
		return shadow{}, runner.Hint(fmt.Errorf("cannot read the shadow entry of %s", user), "set become: true")
	}
	return shadow{entries[0][1], id(entries[0][7])}, nil
}

// awaitsPassword is the locked password field of a new account until it gets its hash, which must not be
// on useradd's command line. By it a run that follows an interrupted one knows that the account is new.
const awaitsPassword = "!runner-unfinished"

// atCreation is the shadow entry that useradd makes.
func (a shadowArgs) atCreation() shadow {
	if a.Password != nil {
		return shadow{awaitsPassword, -1}
	}
	return shadow{"!", -1}
}

func (a shadowArgs) changes(user string, isNew bool, have shadow) (changes []runner.Change) {
	if isNew {
		have = a.atCreation()
	}
	hash := a.hash(isNew, have.hash)
	if have.hash == awaitsPassword && a.Password != nil {
		hash = a.hash(true, have.hash)
	} else if have.hash == awaitsPassword {
		hash = have.hash // it is for the task that has the password to finish
	}
	if hash != have.hash {
		// On standard input, the hash stays out of the process list.
		changes = append(changes, runner.Change{Summary: "set the password of " + user, Apply: func(ctx context.Context, h runner.Writer) error {
			return h.Do(ctx, runner.Command{Args: []string{"chpasswd", "-e"}, Stdin: strings.NewReader(user + ":" + hash + "\n")})
		}})
	}
	if a.Expires != nil {
		const secondsPerDay = 24 * 60 * 60
		day := -1
		if *a.Expires >= 0 {
			day = int(*a.Expires) / secondsPerDay
		}
		if day != have.expires {
			changes = append(changes, hostcmd.Change("set when "+user+" expires", "chage", "-E", strconv.Itoa(day), user))
		}
	}
	return changes
}

// hash is what the password field should hold. A leading ! locks it.
func (a shadowArgs) hash(isNew bool, have string) string {
	hash := have
	if a.Password != nil && (isNew || a.UpdatePassword == "always") && (isNew || strings.TrimLeft(*a.Password, "!") != strings.TrimLeft(have, "!")) {
		hash = *a.Password
	}
	switch unlocked := strings.TrimLeft(hash, "!"); {
	case a.PasswordLock == nil:
	case *a.PasswordLock && unlocked == hash:
		return "!" + hash
	case !*a.PasswordLock && unlocked != "": // an empty field would let anyone in
		return unlocked
	}
	return hash
}
