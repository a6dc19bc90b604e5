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
}

// StartCluster takes the path of nats.conf, or of a file with its variables. It returns once the nodes listen, which is before they have a leader.
func (b *Bed) StartCluster(ctx context.Context, config string, nodes int) (c *Cluster, err error) {
	c = &Cluster{bed: b, TokenFile: filepath.Join(b.Folder, "token"), Nodes: make([]*Process, nodes), env: make([][]string, nodes)}
	token := rand.Text()
	c.config, err = filepath.Abs(config)
	err = cmp.Or(err, os.WriteFile(c.TokenFile, []byte(token), 0o600))
	if err != nil {
		return nil, err
	}
	var urls, routes []string
	for i := range c.Nodes {
		c.env[i] = []string{"NAME=" + NodeName(i), fmt.Sprintf("TOKEN=%q", token), fmt.Sprintf("STORE=%q", filepath.Join(b.Folder, NodeName(i)))}
		for _, use := range []string{"CLIENTS", "PEERS", "MONITORING"} {
			address, err := FreeAddress(ctx)
			if err != nil {
				return nil, err
			}
			c.env[i] = append(c.env[i], fmt.Sprintf("%s=%q", use, address))
			switch use {
			case "CLIENTS":
				urls = append(urls, "nats://"+address)
			case "PEERS":
				routes = append(routes, fmt.Sprintf(`ROUTE_%d="nats://peer:%s@%s"`, i, token, address))
			}
		}
	}
	for i := range c.Nodes {
		c.env[i] = append(c.env[i], routes...)
	}
	c.URL = strings.Join(urls, ",")
	b.Env = append(b.Env, "ESHOP_NATS="+c.URL, "ESHOP_NATS_TOKEN_FILE="+c.TokenFile)
	return c, c.StartAll(ctx)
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
		c.Nodes[i] = c.bed.Start(NATS, []string{"--config", c.config}, c.env[i]...)
	}
	for _, i := range nodes {
		if _, err := c.Nodes[i].Await(ctx, "Server is ready"); err != nil {
			return err
		}
	}
	return nil
}
