addons_needed: []
