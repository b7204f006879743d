version: 2
project_name: runner

builds:
  - main: ./cmd/runner
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    # --version reports the tag or commit that Go records.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - name_template: "runner_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [README.md, docs/*]

checksum:
  name_template: checksums.txt

changelog:
  disable: true
