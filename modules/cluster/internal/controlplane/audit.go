package controlplane

import (
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/apis/audit"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/apis/audit/validation"

	"example.com/runner/runner"
)

func auditDocument(fields *runner.Dict) document {
	return document{"audit_policy", fields, metav1.TypeMeta{APIVersion: "audit.k8s.io/v1", Kind: "Policy"}}
}

// checkAuditPolicy applies the API server's own rules.
func checkAuditPolicy(fields *runner.Dict) error {
	if fields.Len() == 0 {
		return nil
	}
	var written auditv1.Policy
	var policy audit.Policy
	if err := auditDocument(fields).decode(&written); err != nil {
		return err
	}
	if err := auditv1.Convert_v1_Policy_To_audit_Policy(&written, &policy, nil); err != nil {
		return err
	}
	if len(policy.Rules) == 0 {
		return runner.Hint(errors.New("audit_policy has no rules"), "give at least one, such as {level: Metadata}")
	}
	return about("audit_policy", validation.ValidatePolicy(&policy))
}
