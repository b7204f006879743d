package runner

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"example.com/runner/runner/internal/playbook"
)

// roleMagic finds the variables that are about the play's roles and the task's own.
func (s *scope) roleMagic(name string) (any, bool) {
	switch name {
	case "ansible_play_role_names", "role_names":
		return roleNames(s.roles, func(role *playbook.Role) bool { return !role.IsDependency }), true
	case "ansible_dependent_role_names":
		return distinctNames(roleNames(s.roles, func(role *playbook.Role) bool { return role.IsDependency })), true
	case "ansible_role_names":
		return distinctNames(roleNames(s.roles, func(*playbook.Role) bool { return true })), true
	}
	role := s.context.Role
	if role == nil {
		return nil, false
	}
	switch name {
	case "role_name":
		return role.Name, true
	case "ansible_role_name":
		return role.FullName(), true
	case "role_path":
		return role.Dir, true
	case "role_uuid":
		id := sha256.Sum256(fmt.Appendf(nil, "%s %p", s.run.id, role))
		return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16]), true
	case "ansible_collection_name":
		return noneIfEmpty(role.Collection), true
	case "ansible_parent_role_names", "ansible_parent_role_paths":
		var found []any
		for parent := role.Parent; parent != nil && !role.IsDependency; parent = parent.Parent {
			if name == "ansible_parent_role_names" {
				found = append(found, parent.FullName())
			} else {
				found = append(found, parent.Dir)
			}
		}
		return found, found != nil
	}
	return nil, false
}

func roleNames(roles []*playbook.Role, wanted func(*playbook.Role) bool) []any {
	names := []any{}
	for _, role := range roles {
		if wanted(role) {
			names = append(names, role.FullName())
		}
	}
	return names
}

func distinctNames(names []any) []any {
	seen := map[any]bool{}
	return slices.DeleteFunc(names, func(name any) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

func noneIfEmpty(text string) any {
	if text == "" {
		return nil
	}
	return text
}
