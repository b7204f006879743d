package template

import (
	"crypto/rand"
	"crypto/sha512"
	"math/big"
	"math/bits"

	"example.com/runner/internal/value"
)

var randomFilters = table{
	"random(start?, step?, seed?)": func(c *call) any {
		below := chooser(c.arg("seed"))
		if stop, ok := value.Bare(c.input).(int); ok {
			start, step := c.intOr("start", 0), c.intOr("step", 1)
			return start + step*below(rangeLength(start, stop, step))
		}
		if c.flag("start") || c.flag("step") {
			fail("start and step go with a number, not with a list")
		}
		all := rawItems(c.input)
		return force(all[below(len(all))])
	},
	"shuffle(seed?)": func(c *call) any {
		all, below := rawItems(c.input), chooser(c.arg("seed"))
		for i := len(all) - 1; i > 0; i-- {
			j := below(i + 1)
			all[i], all[j] = all[j], all[i]
		}
		return newList(all)
	},
}

// Chooser is for lookups that pick as the random filter does.
func Chooser(seed any) func(limit int) int { return chooser(seed) }

// chooser picks numbers from 0 up to a limit. With a seed it picks what Python does, because
// playbooks seed by host name to get values that must stay the same, such as a cron minute.
func chooser(seed any) func(limit int) int {
	pick := func(limit int) int { return int(must(rand.Int(rand.Reader, big.NewInt(int64(limit)))).Int64()) }
	if seed != nil {
		pick = newTwister(seed).below
	}
	return func(limit int) int {
		if limit < 1 {
			fail("there is nothing to choose from")
		}
		return pick(limit)
	}
}

const twisterSize = 624

// twister is the Mersenne Twister, MT19937.
type twister struct {
	state [twisterSize]uint32
	at    int
}

// seedWords is the seed as one large number in 32-bit words, lowest first.
func seedWords(seed any) []uint32 {
	number := new(big.Int)
	if n, ok := asInt(seed); ok {
		number.SetInt64(int64(n))
	} else {
		sum := sha512.Sum512([]byte(toString(seed)))
		number.SetBytes(append([]byte(toString(seed)), sum[:]...))
	}
	data := number.Bytes()
	words := make([]uint32, max((len(data)+3)/4, 1))
	for i := range data {
		words[i/4] |= uint32(data[len(data)-1-i]) << (i % 4 * 8)
	}
	return words
}

func newTwister(seed any) *twister {
	t, words := &twister{}, seedWords(seed)
	s := &t.state
	spread := func(i int) uint32 { return s[i-1] ^ s[i-1]>>30 }
	s[0] = 19650218
	for i := 1; i < twisterSize; i++ {
		s[i] = 1812433253*spread(i) + uint32(i)
	}
	i := 1
	advance := func() {
		if i++; i == twisterSize {
			s[0], i = s[twisterSize-1], 1
		}
	}
	for k := range max(twisterSize, len(words)) {
		s[i] = (s[i] ^ spread(i)*1664525) + words[k%len(words)] + uint32(k%len(words))
		advance()
	}
	for range twisterSize - 1 {
		s[i] = (s[i] ^ spread(i)*1566083941) - uint32(i)
		advance()
	}
	s[0] = 1 << 31
	return t
}

func (t *twister) next() uint32 {
	s, i := &t.state, t.at
	t.at = (i + 1) % twisterSize
	mixed := s[i]&(1<<31) | s[t.at]&^(1<<31)
	s[i] = s[(i+397)%twisterSize] ^ mixed>>1 ^ (mixed&1)*0x9908b0df
	y := s[i] ^ s[i]>>11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

func (t *twister) below(limit int) int {
	for {
		var n uint64
		for filled, wanted := 0, bits.Len(uint(limit)); filled < wanted; filled += 32 {
			n |= uint64(t.next()>>max(32-(wanted-filled), 0)) << filled
		}
		if n < uint64(limit) {
			return int(n)
		}
	}
}
