package quorum

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

const askTimeout = 5 * time.Second

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

// listing is an entry of etcd's member list.
type listing struct {
	id                   uint64
	name                 string
	peerURLs, clientURLs []string
	learner              bool
}

// answer is what one endpoint says. id is 0 if it said nothing.
type answer struct {
	id      uint64
	health  health
	why     string
	members []listing
}

// ask speaks gRPC, since k3s and RKE2 serve nothing else on etcd's port. Three calls with one
// reply each do not warrant etcd's client and all that it links.
func ask(ctx context.Context, dial dialer, identity *tls.Config, endpoint string) (a answer) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var connected atomic.Bool
	transport := &http.Transport{TLSClientConfig: identity.Clone(), ForceAttemptHTTP2: true,
		DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err == nil {
				connected.Store(true)
				context.AfterFunc(ctx, func() { conn.Close() })
			}
			return conn, err
		}}
	err := a.fill(func(method string, request []byte, header http.Header) (message, error) {
		return call(ctx, transport, endpoint+"/etcdserverpb."+method, request, header)
	})
	switch {
	case err == nil:
	case errors.Is(err, syscall.ECONNREFUSED):
		a.health, a.why = down, "is down"
	case errors.Is(err, errUnavailable):
		a.health, a.why = adrift, "is not serving: "+err.Error()
	case connected.Load() && ctx.Err() != nil:
		a.health, a.why = adrift, "listens, but does not answer"
	default:
		a.health, a.why = unknown, "cannot be asked: "+err.Error()
	}
	return a
}

// The field numbers are those of etcd's rpc.proto.
func (a *answer) fill(call func(method string, request []byte, header http.Header) (message, error)) error {
	status, err := call("Maintenance/Status", nil, http.Header{})
	if err != nil {
		return err
	}
	a.id = parse([]byte(status.text(1))).numbers[2]
	if status.numbers[10] != 0 {
		a.health, a.why = learning, "is a learner"
		return nil
	}
	list, err := call("Cluster/MemberList", nil, http.Header{})
	if err != nil {
		return err
	}
	for _, raw := range list.texts[2] {
		m := parse([]byte(raw))
		a.members = append(a.members, listing{m.numbers[1], m.text(2), m.texts[3], m.texts[4], m.numbers[5] != 0})
	}
	// A read is linearizable by default: the member must have caught up with a majority.
	key := protowire.AppendString(protowire.AppendTag(nil, 1, protowire.BytesType), "health")
	if _, err := call("KV/Range", key, http.Header{"Hasleader": {"true"}}); err != nil {
		return err
	}
	a.health = voting
	return nil
}

var errUnavailable = errors.New("unavailable")

func call(ctx context.Context, transport http.RoundTripper, target string, body []byte, header http.Header) (message, error) {
	const frameHeader = 5 // a flag for compression, and the length
	framed := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body...)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(framed))
	if err != nil {
		return message{}, err
	}
	request.Header = header
	header.Set("Content-Type", "application/grpc")
	header.Set("Te", "trailers")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return message{}, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err != nil {
		return message{}, err
	}
	// A failure may come with the headers alone.
	outcome := func(key string) string { return cmp.Or(response.Trailer.Get(key), response.Header.Get(key)) }
	cause, _ := url.PathUnescape(outcome("Grpc-Message"))
	switch code := outcome("Grpc-Status"); {
	case code == "0" && len(reply) >= frameHeader:
		return parse(reply[frameHeader:]), nil
	case code == "14":
		return message{}, fmt.Errorf("%w (%s)", errUnavailable, strings.TrimPrefix(cause, "etcdserver: "))
	default:
		return message{}, fmt.Errorf("%s, gRPC status %q: %s", response.Status, code, cause)
	}
}

// message is a protocol buffer's fields by number.
type message struct {
	numbers map[protowire.Number]uint64
	texts   map[protowire.Number][]string
}

func (m message) text(field protowire.Number) string { return strings.Join(m.texts[field], "") }

// parse reads as far as the data is well formed.
func parse(data []byte) message {
	m := message{map[protowire.Number]uint64{}, map[protowire.Number][]string{}}
	for {
		field, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return m
		}
		_, _, tag := protowire.ConsumeTag(data)
		switch kind {
		case protowire.VarintType:
			m.numbers[field], _ = protowire.ConsumeVarint(data[tag:])
		case protowire.BytesType:
			text, _ := protowire.ConsumeString(data[tag:])
			m.texts[field] = append(m.texts[field], text)
		}
		data = data[size:]
	}
}
