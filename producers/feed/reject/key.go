package reject

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"eshop/schemas"
)

// minKeyBytes keeps a key from being guessed together with the few possible subscriber ids.
const minKeyBytes = 16

// Key replaces subscriber ids by their keyed hashes. The nil Key leaves them as they are.
type Key struct {
	secret []byte
	cipher cipher.AEAD
}

// NewKey takes the text of the key's file, which the path names in an error.
func NewKey(text []byte, path string) (*Key, error) {
	key := &Key{secret: bytes.TrimSpace(text)}
	if len(key.secret) < minKeyBytes {
		return nil, fmt.Errorf("the key in %s must have at least %d bytes; 'openssl rand -hex 32' makes one", path, minKeyBytes)
	}
	sealing, err := hkdf.Key(sha256.New, key.secret, nil, "eshop dead letters", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(sealing)
	if err == nil {
		key.cipher, err = cipher.NewGCMWithRandomNonce(block)
	}
	return key, err
}

// Hash is the first half of the id's HMAC-SHA-256, in hexadecimal.
func (k *Key) Hash(id string) string {
	if k == nil {
		return id
	}
	mac := hmac.New(sha256.New, k.secret)
	mac.Write([]byte(id))
	return hex.EncodeToString(mac.Sum(nil)[:sha256.Size/2])
}

// Seal hides all of a letter that could hold an id: its input, its detail, and the name of its file or subject.
func (k *Key) Seal(letter schemas.Reject) schemas.Reject {
	if k == nil {
		return letter
	}
	plain, _ := json.Marshal(letter) // This cannot fail, because the letter's record is valid JSON.
	origin := schemas.Origin{Line: letter.Line, Sequence: letter.Sequence}
	return schemas.Reject{Version: letter.Version, Stage: letter.Stage, Origin: origin, Reason: letter.Reason, Sealed: k.cipher.Seal(nil, nil, plain, nil)}
}

// Unseal undoes seal. A letter that is not sealed is returned as it is.
func (k *Key) Unseal(sealed schemas.Reject) (letter schemas.Reject, err error) {
	if sealed.Sealed == nil {
		return sealed, nil
	} else if k == nil {
		return letter, errors.New("the letter is sealed; give the --id-key-file that it was written with")
	}
	plain, err := k.cipher.Open(nil, nil, sealed.Sealed, nil)
	if err != nil {
		return letter, errors.New("the letter was sealed with another key")
	}
	return letter, json.Unmarshal(plain, &letter)
}
