package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"
)

// writeCertificate makes cert.pem, which signs itself, and key.pem.
func (s *shell) writeCertificate() {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(s, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(s, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(s, err)
	s.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	s.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

// requireAccess checks that the flags let a pipeline in, and that nothing less does.
func (s *shell) requireAccess(url, flags string, lesser ...string) {
	s.run("simulate --ues 1 --duration 1s --nats " + url + " " + flags)
	require.Contains(s, s.log("predict --drain --nats "+url+" "+flags), "read 25 reports")
	for _, flags := range append(lesser, "") {
		_, log, code := s.try("status --nats " + url + " " + flags)
		require.Equal(s, 1, code, flags)
		require.Contains(s, log, "cannot reach a NATS server")
	}
}

func TestTheEmbeddedBrokerWithATokenAndTLS(t *testing.T) {
	s := newShell(t)
	s.writeCertificate()
	s.write("token", "sesame\n")
	broker := s.start("bus --listen 127.0.0.1:0 --token-file token --tls-cert cert.pem --tls-key key.pem")
	s.requireAccess(s.await(broker.stderr, `tls://\S+`), "--nats-token-file token --nats-ca cert.pem", "--nats-token-file token", "--nats-ca cert.pem")
	log, _ := s.interrupt(broker)
	require.NotContains(t, log, "sesame")
}

func (s *shell) startServer(config string) (url string) {
	return s.startNATS(fmt.Sprintf("jetstream { store_dir: %q }\n%s", s.path("store"), config)).ClientURL()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAnNKeyAndAClientCertificate(t *testing.T) {
	s, user := newShell(t), must(nkeys.CreateUser())
	s.writeCertificate()
	s.write("seed", string(must(user.Seed())))
	url := s.startServer(fmt.Sprintf("authorization { users: [{nkey: %s}] }\ntls { cert_file: %q, key_file: %q, ca_file: %[2]q, verify: true }",
		must(user.PublicKey()), s.path("cert.pem"), s.path("key.pem")))
	const certificate = "--nats-ca cert.pem --nats-cert cert.pem --nats-key key.pem"
	s.requireAccess(url, certificate+" --nats-nkey seed", certificate, "--nats-ca cert.pem --nats-nkey seed")
}

func TestAUsersCredentials(t *testing.T) {
	s := newShell(t)
	operator, system, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	limited := jwt.NewAccountClaims(must(account.PublicKey()))
	limited.Limits.DiskStorage, limited.Limits.MemoryStorage, limited.Limits.Streams, limited.Limits.Consumer = 1<<30, 1<<20, -1, -1
	s.write("creds", string(must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), must(user.Seed())))))
	url := s.startServer(fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload { %[2]s: %s, %s: %s }",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)),
		must(system.PublicKey()), must(jwt.NewAccountClaims(must(system.PublicKey())).Encode(operator)), limited.Subject, must(limited.Encode(operator))))
	s.requireAccess(url, "--nats-creds creds")
}

func TestNoPasswordIsLogged(t *testing.T) {
	s := newShell(t)
	url := s.startServer("authorization { user: me, password: right }")
	address := strings.TrimPrefix(url, "nats://")
	s.run("status --nats nats://me:right@" + address)
	for _, login := range []string{"nats://me:sesame@", "me:sesame@", "nats://sesame@", "nats://me:ses@me%sesame@", "nats://me:x sesame@", "nats://me:sesame@" + address + ",nats://me:sesame@"} {
		_, log, code := s.try("status --log-level debug --nats", login+address)
		require.Equal(t, 1, code)
		require.NotContains(t, log, "ses")
	}
}
