package kernel

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"
)

// SocketAddress reads the hex ADDRESS:PORT of /proc/net/tcp, whose address is in 32-bit words of a little-endian machine.
func SocketAddress(text string) netip.AddrPort {
	digits, portDigits, _ := strings.Cut(text, ":")
	var raw []byte
	for ; len(digits) >= 8; digits = digits[8:] {
		word, _ := strconv.ParseUint(digits[:8], 16, 32)
		raw = binary.LittleEndian.AppendUint32(raw, uint32(word))
	}
	address, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(portDigits, 16, 16)
	return netip.AddrPortFrom(address.Unmap(), uint16(port))
}
