# make              build bin/runner
# make unit         the tests that need no lab
# make test         unit tests, host tests, a cluster of each kind, and a real restore and upgrade
# make test-full    those, and the long scenarios
# make test-kill    SIGKILL at every step of an install and of an upgrade
# make test-race    the unit tests of the engine and the cluster layer under the race detector; part of make test-full and of CI
# make test-install install from the release's archive and with go install, and build a cluster with each
# make test-upstream  the k3s and RKE2 suites against the real releases; needs the internet
# make fuzz         run each fuzz target for FUZZ_TIME
# make release      archives and checksums for all platforms in dist/; publishes nothing
# make bench        measure runner beside bare SSH, scp and Ansible; BENCH=Prepare picks one
# make docs         regenerate the references of the modules and the variables
# make lint         go vet, golangci-lint, and ShellCheck on the shell that hosts run
# make demo         a real cluster on three throw-away hosts; DISTRIBUTION=k3s and ONLINE=1 vary it
# make demo-down    remove it

# One set of flags throughout: any other means compiling client-go and Helm again.
export CGO_ENABLED := 0

DISTRIBUTION ?= kubeadm
ONLINE ?=
BENCH ?= .
SUITES ?= ./internal/e2e/clusters/k3s ./internal/e2e/clusters/rke2
FUZZ_TIME ?= 60s
# How many packages are tested at once. Clusters always take turns.
TEST_JOBS ?= 4
TEST_FLAGS ?=

TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/runner-tools
CONDA_INSTALL := testdata/lab/micromamba create -q -y -c conda-forge -p
LINT_VERSION := 2.12.2
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)/bin/golangci-lint
SHELLCHECK_VERSION := 0.11.0
SHELLCHECK := $(TOOLS)/shellcheck-$(SHELLCHECK_VERSION)/bin/shellcheck
RELEASER_VERSION := 2.11.2
RELEASER := $(TOOLS)/goreleaser-$(RELEASER_VERSION)/bin/goreleaser
export PATH := $(TOOLS)/go/bin:$(PATH):/usr/local/go/bin
# make looks for a lone command on the PATH that it started with, so a shell must do it.
GO := env go

CLUSTERS := ./internal/e2e/clusters/...
GO_TEST := RUNNER_BIN="$(CURDIR)/bin/runner" $(GO) test -count=1 -timeout=60m $(TEST_FLAGS)

.PHONY: build go unit test test-full test-kill test-race test-upstream test-install fuzz release bench lint docs demo demo-down

build: go
	$(GO) build -o bin/runner ./cmd/runner

go:
	@$(GO) list -m >/dev/null 2>&1 || { \
		echo "No Go here can build this project: installing one in $(TOOLS)"; \
		$(CONDA_INSTALL) "$(TOOLS)/go" go-nocgo=1.26; }

unit: build
	RUNNER_LAB=off RUNNER_BIN="$(CURDIR)/bin/runner" $(GO) test -vet=off $(TEST_FLAGS) ./...

test: build
	@notice=$$($(GO) run ./internal/testing/lab/prepare) || exit; status=0; \
	$(GO_TEST) -p $(TEST_JOBS) $$($(GO) list ./... | grep -v /e2e/clusters/) || status=1; \
	$(GO_TEST) -p 1 $(CLUSTERS) || status=1; \
	echo "$$notice"; exit $$status

test-full: export RUNNER_TEST_FULL := 1
test-full: test test-race

test-kill: build
	RUNNER_TEST_KILL=all $(GO_TEST) -v -timeout=6h ./internal/e2e/clusters/kill

# The race detector needs cgo, and compiles client-go and Helm again. Without vet and debug data that is quicker.
test-race: go
	CGO_ENABLED=1 RUNNER_LAB=off $(GO) test -race -vet=off -gcflags=all=-dwarf=false -count=1 \
		./runner/... ./internal/transport/... ./modules/cluster/...

test-upstream: build
	RUNNER_TEST_UPSTREAM=1 RUNNER_LAB=required RUNNER_TEST_FULL=1 $(GO_TEST) -p 1 $(SUITES)

test-install: release
	testdata/lab/installed

fuzz: go
	@set -e; grep -r '^func Fuzz' --include='*_test.go' . | while IFS=' (' read -r file target rest; do \
		$(GO) test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_TIME) "$${file%/*}"; done

release: go
	@test -x "$(RELEASER)" || $(CONDA_INSTALL) "$(TOOLS)/goreleaser-$(RELEASER_VERSION)" goreleaser=$(RELEASER_VERSION)
	"$(RELEASER)" release --clean --skip=publish $$(git describe --exact-match --tags >/dev/null 2>&1 || echo --snapshot)

bench: build
	$(GO_TEST) -run '^$$' -bench '$(BENCH)' -benchtime=1x ./internal/e2e/bench

lint: go
	@test -x "$(LINT)" || $(CONDA_INSTALL) "$(TOOLS)/golangci-lint-$(LINT_VERSION)" golangci-lint=$(LINT_VERSION)
	$(GO) vet ./...
	"$(LINT)" run ./...
	@test -x "$(SHELLCHECK)" || $(CONDA_INSTALL) "$(TOOLS)/shellcheck-$(SHELLCHECK_VERSION)" shellcheck=$(SHELLCHECK_VERSION)
	$(GO) run ./internal/testing/shellcheck "$(SHELLCHECK)"

docs: go
	$(GO) test ./internal/e2e/rules -run Reference -update

demo: build
	@testdata/lab/demo up "$(DISTRIBUTION)" "$(ONLINE)"

demo-down:
	@testdata/lab/demo down
