package addons_test

import _ "example.com/runner/modules/cluster/internal/distro" // registers them
