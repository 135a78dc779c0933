// Package report delivers the errors that no call returns.
package report

import (
	"errors"
	"fmt"

	"github.com/sqstream/sqstream"
	"github.com/sqstream/sqstream/internal/catch"
)

// To gives err to a WithOnError function. If that panics, both are logged.
func To(onError func(error), err error) {
	if panicked := catch.Panic(func() error { onError(err); return nil }); panicked != nil {
		sqstream.LogError(errors.Join(err, fmt.Errorf("the WithOnError function: %w", panicked)))
	}
}
