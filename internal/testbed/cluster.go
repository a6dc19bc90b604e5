//go:build linux

package testbed

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Cluster is three NATS servers, with the configuration that deploy/kubernetes gives them, or a lone one.
type Cluster struct {
	Nodes []*Process
	// URL names them all, and TokenFile is what lets a client in. Later commands of the bed have both.
	URL, TokenFile string

	bed    *Bed
	config string
	env    [][]string
	// clients has the address at which each node takes them.
	clients []string
	// routes has the proxy through which each node reaches each other, if the cluster can be split.
	routes map[[2]int]*Proxy
	flags  []string
}

// StartCluster takes the path of nats.conf, or of a file with its variables. It returns once the nodes listen, which is before they have a leader.
func (b *Bed) StartCluster(ctx context.Context, config string, nodes int) (*Cluster, error) {
	return (&Cluster{bed: b}).start(ctx, config, nodes)
}

// StartProxiedCluster is StartCluster for three nodes that reach each other only through proxies, which last until ctx ends.
func (b *Bed) StartProxiedCluster(ctx context.Context, config string) (*Cluster, error) {
	// The nodes tell each other where they listen, and would go round the proxies. This address leads nowhere.
	nowhere, err := FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	return (&Cluster{bed: b, routes: map[[2]int]*Proxy{}, flags: []string{"--cluster_advertise", nowhere}}).start(ctx, config, 3)
}

func (c *Cluster) start(ctx context.Context, config string, nodes int) (_ *Cluster, err error) {
	c.TokenFile, c.Nodes, c.env = filepath.Join(c.bed.Folder, "token"), make([]*Process, nodes), make([][]string, nodes)
	token := rand.Text()
	c.config, err = filepath.Abs(config)
	err = cmp.Or(err, os.WriteFile(c.TokenFile, []byte(token), 0o600))
	if err != nil {
		return nil, err
	}
	var peers []string
	for i := range c.Nodes {
		c.env[i] = []string{"NAME=" + NodeName(i), fmt.Sprintf("TOKEN=%q", token), fmt.Sprintf("STORE=%q", filepath.Join(c.bed.Folder, NodeName(i)))}
		for _, use := range []string{"CLIENTS", "PEERS", "MONITORING"} {
			address, err := FreeAddress(ctx)
			if err != nil {
				return nil, err
			}
			c.env[i] = append(c.env[i], fmt.Sprintf("%s=%q", use, address))
			switch use {
			case "CLIENTS":
				c.clients = append(c.clients, address)
			case "PEERS":
				peers = append(peers, address)
			}
		}
	}
	if err := c.addRoutes(ctx, peers, token); err != nil {
		return nil, err
	}
	if nodes > 1 {
		// A client that learnt the nodes' own addresses would go round its proxy.
		c.flags = append(c.flags, "--no_advertise")
	}
	c.URL = urlOf(c.clients)
	c.bed.Env = append(c.bed.Env, "ESHOP_NATS="+c.URL, "ESHOP_NATS_TOKEN_FILE="+c.TokenFile)
	return c, c.StartAll(ctx)
}

func urlOf(addresses []string) string { return "nats://" + strings.Join(addresses, ",nats://") }

func (c *Cluster) addRoutes(ctx context.Context, peers []string, token string) error {
	for from := range c.Nodes {
		for to, address := range peers {
			if c.routes != nil && from != to {
				proxy, err := StartProxy(ctx, address)
				if err != nil {
					return err
				}
				c.routes[[2]int{from, to}], address = proxy, proxy.Address
			}
			c.env[from] = append(c.env[from], fmt.Sprintf(`ROUTE_%d="nats://peer:%s@%s"`, to, token, address))
		}
	}
	return nil
}

// SetRoutes changes the links between one node of a proxied cluster and its peers. Clients reach it as before.
func (c *Cluster) SetRoutes(node int, link Link) {
	for ends, proxy := range c.routes {
		if ends[0] == node || ends[1] == node {
			proxy.Set(link)
		}
	}
}

// Proxied returns a URL that reaches every node through a proxy until ctx ends, and a function that changes all of those links.
func (c *Cluster) Proxied(ctx context.Context) (url string, set func(Link), err error) {
	proxies, addresses := make([]*Proxy, len(c.clients)), make([]string, len(c.clients))
	for i, address := range c.clients {
		proxies[i], err = StartProxy(ctx, address)
		if err != nil {
			return "", nil, err
		}
		addresses[i] = proxies[i].Address
	}
	return urlOf(addresses), func(link Link) {
		for _, proxy := range proxies {
			proxy.Set(link)
		}
	}, nil
}

// StartAll is Start for every node.
func (c *Cluster) StartAll(ctx context.Context) error {
	return c.Start(ctx, []int{0, 1, 2}[:len(c.Nodes)]...)
}

// NodeName is what the server calls itself.
func NodeName(node int) string { return fmt.Sprint("nats-", node) }

// Start starts those nodes, on the stores that they had.
func (c *Cluster) Start(ctx context.Context, nodes ...int) error {
	for _, i := range nodes {
		c.Nodes[i] = c.bed.Start(NATS, append([]string{"--config", c.config}, c.flags...), c.env[i]...)
	}
	for _, i := range nodes {
		if _, err := c.Nodes[i].Await(ctx, "Server is ready"); err != nil {
			return err
		}
	}
	return nil
}
