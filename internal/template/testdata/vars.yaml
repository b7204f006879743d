# The variables that the rows in recorded/ see.
s: Hello World
e: ""
n: 5
f: 1.5
t: true
nul: null
l: [3, 1, 2]
sl: [a, b, c]
d: {z: 1, a: 2, m: 3}
ml: "a\n\nb\n"
u: héllo
hs:
  - {name: a, ip: 10.0.0.1, up: true, net: {zone: y}, cpu: 4}
  - {name: B, ip: 10.0.0.2, up: false, net: {zone: x}, cpu: 8}
  - {name: c, up: true, net: {zone: y}, cpu: 2}
tree: {name: r, kids: [{name: a, kids: [{name: b, kids: []}]}, {name: c, kids: []}]}
conf: {z: [1, {b: 2, a: [x, y]}, [3, 4], [], {}], a: {on: "yes", num: "1.0", f: 1.0, none: null, e: ""}, m: "two\nlines\n"}
shadowing: {items: 1, keys: 2, name: 3}
long: the quick brown fox jumps over the lazy dog and keeps running through the forest until the night falls on the hills
awkward: ["a: b", "a #b", "- a", "-a", " a", "a ", "it's", "'a'", "\"a\"", "a\tb", "é", "~", "null", "0644", "1e3", "1:30", "2025-12-22", "*a", "a,b", "[a]", "a:b", "?", "---", "=", "<<", "y", "a\n", "a \nb", "\na", "\e", "10.0.0.1", "@a", "a:", "http://x/y?z", "1_000", "0x1f", ".5", "%a"]
own: {a: 1, b: "{{ own.a }}", bad: "{{ missing }}", worse: "{{ 1 / 0 }}"}
partial: [1, "{{ missing }}"]
indirect: "{{ missing }}"
in_text: "a {{ missing }}"
broken: "{{ 1 / 0 }}"
ping: "{{ pong }}"
pong: "{{ ping }}"
optional: {a: 1, b: "{{ omit }}"}
appender: "{% set _ = l.append(9) %}{{ l }}"
uses_item: "{{ x | default('unseen') }}"
data: !unsafe "{{ n }}"
ok_result: {changed: false, failed: false}
bad_result: {changed: true, failed: true}
loop_result: {results: [{changed: false}, {changed: true}]}
gone_result: {unreachable: true}
addresses: ['192.168.1.5', '192.168.1.5/24', '192.168.1.0/24', '10.0.0.0/31', '10.0.0.1/31', '10.0.0.7/32', '10.0.0.255/24', '8.8.8.8', '127.0.0.1', '224.0.0.1', '169.254.1.1', 'fd00::5', '2001:db8::5/64', '2606:4700::/48', '::1', 'fe80::1', 'host', '']
pods: {items: [{name: b, n: 2, f: 1.5, labels: {z: x, a: y}}, {name: a, n: 10, f: 2.0, labels: {}}], z: {v: 1}, a: {v: 2}, m: {v: 3}}
