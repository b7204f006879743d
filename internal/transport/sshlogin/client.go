package sshlogin

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"example.com/runner/internal/transport/sshconfig"
)

// Client is a login that notices when its server goes silent.
type Client struct {
	*ssh.Client
	conn         *watchedConn
	patience     time.Duration
	forwardAgent bool
	lost         chan struct{}
	markLost     func()
}

func newClient(client *ssh.Client, conn *watchedConn, s *sshconfig.Settings) *Client {
	c := &Client{
		Client: client, conn: conn, lost: make(chan struct{}),
		patience: s.AliveInterval * time.Duration(s.AliveCount),
	}
	c.markLost = sync.OnceFunc(func() { close(c.lost) })
	// As for ssh, an agent that has gone is no reason not to log in.
	c.forwardAgent = s.ForwardAgent && agent.ForwardToRemote(client, s.Agent) == nil
	go func() {
		_ = client.Wait() // every user of the connection sees it end
		c.Close()
	}()
	go c.keepAlive(s.AliveInterval)
	return c
}

// Session opens a session, with the agent forwarded if the configuration says so.
func (c *Client) Session() (*ssh.Session, error) {
	session, err := c.NewSession()
	if err == nil && c.forwardAgent {
		_ = agent.RequestAgentForwarding(session) // as for ssh, a server may decline
	}
	return session, err
}

// Close ends the connection.
func (c *Client) Close() error {
	c.markLost()
	return c.Client.Close()
}

// Alive says whether the connection is not known to be lost.
func (c *Client) Alive() bool {
	select {
	case <-c.lost:
		return false
	default:
		return true
	}
}

// Silence is the time since the server last sent anything.
func (c *Client) Silence() time.Duration {
	return time.Since(epoch) - time.Duration(c.conn.heard.Load())
}

// Ping asks the server for a sign of life, and closes the connection if none comes.
func (c *Client) Ping(ctx context.Context) bool {
	answered := make(chan error, 1)
	go func() {
		_, _, err := c.SendRequest("keepalive@openssh.com", true, nil)
		answered <- err
	}()
	for wait := c.patience; wait > 0; wait = c.patience - c.Silence() {
		select {
		case err := <-answered:
			if err != nil {
				c.Close()
			}
			return err == nil
		case <-c.lost:
			return false
		case <-ctx.Done():
			return false
		case <-time.After(wait): // on a slow link the answer may be queued behind data
		}
	}
	c.Close()
	return false
}

func (c *Client) keepAlive(interval time.Duration) {
	for {
		select {
		case <-c.lost:
			return
		case <-time.After(interval - c.Silence()):
			if c.Silence() >= interval {
				c.Ping(context.Background())
			}
		}
	}
}

// epoch lets a monotonic time fit an integer.
var epoch = time.Now()

// watchedConn notes when it last received anything.
type watchedConn struct {
	net.Conn
	heard atomic.Int64
}

func (c *watchedConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if n > 0 {
		c.heard.Store(int64(time.Since(epoch)))
	}
	return n, err
}
