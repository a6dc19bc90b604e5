package router

import (
	"cmp"
	"context"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/schemas"
)

// DeadLetterWriter returns what stores a live feed's dead letters. It logs the first of each reason. Ctrl-C does not stop it.
func DeadLetterWriter(connection *bus.Bus, log zerolog.Logger) func(schemas.Reject) error {
	logged := map[string]bool{}
	return func(letter schemas.Reject) error {
		if !logged[letter.Reason] {
			logged[letter.Reason] = true
			what := "a record"
			if letter.Origin != (schemas.Origin{}) {
				what = letter.String()
			}
			log.Warn().Msgf("set aside %s: %s; 'eshop tail rejects' has it, and any more", what, cmp.Or(letter.Detail, letter.Reason))
		}
		return connection.Reject(context.Background(), letter)
	}
}
