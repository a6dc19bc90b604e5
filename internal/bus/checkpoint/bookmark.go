package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"

	"eshop/internal/bus"
)

// JetStream's durable consumers keep a place too, but they pass over removed messages without a word. After a crash they
// also deliver out of order, unless only one message is in flight, which costs a round trip for each.

// bookmarks is the one name under which Stages lists them all. None holds reports back, so nothing takes it for a stage.
const bookmarks = "subscriptions"

var bookmarkName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// ErrTakenOver means that somebody has taken the bookmark since its holder did.
var ErrTakenOver = errors.New("another program has subscribed under this name")

// Bookmark is a reader's place in a stream, which the server keeps under a name. It belongs to whoever took it last.
type Bookmark struct {
	conn         *bus.Bus
	name, holder string
	stream       int
}

// TakeBookmark returns the name's bookmark in the stream of that number, and its place. A new one is put at start.
func TakeBookmark(ctx context.Context, conn *bus.Bus, name string, stream int, start bus.Offset) (*Bookmark, bus.Offset, error) {
	if !bookmarkName.MatchString(name) {
		return nil, start, fmt.Errorf("the name %.80q must be 1 to 64 letters, digits, '-' or '_'", name)
	}
	bookmark := &Bookmark{conn: conn, name: name, holder: rand.Text(), stream: stream}
	place := start
	err := conn.Retry(ctx, func(ctx context.Context) error {
		return bookmark.withNewest(ctx, func(store *Store) error {
			if store.Revision > 0 {
				place = store.Input
			}
			return store.Update(ctx, func(next *Commit) { next.Input, next.Setting = place, bookmark.holder })
		})
	})
	return bookmark, place, err
}

// Save moves the bookmark, or returns ErrTakenOver. It waits for a lost server for as long as ctx lasts.
func (b *Bookmark) Save(ctx context.Context, place bus.Offset) error {
	return b.conn.Persist(ctx, false, func() error {
		return b.withNewest(ctx, func(store *Store) error {
			// If there is no commit, a power cut has taken it, and nobody has taken the bookmark.
			if store.Revision > 0 && store.Setting != b.holder {
				return ErrTakenOver
			}
			return store.Update(ctx, func(next *Commit) { next.Input, next.Setting = place, b.holder })
		})
	})
}

// withNewest reads the commit anew for each write, because one that got no answer may have been stored all the same.
func (b *Bookmark) withNewest(ctx context.Context, write func(*Store) error) error {
	for {
		store, err := Open(ctx, b.conn, bookmarks+"."+b.name, b.stream)
		if err != nil {
			return err
		}
		err = write(store)
		if !errors.Is(err, bus.ErrFenced) {
			return err
		}
	}
}
