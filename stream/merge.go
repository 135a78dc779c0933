package stream

import (
	"slices"

	"github.com/sourcegraph/conc"

	"github.com/sqstream/sqstream"
)

// Merge passes on the messages of all its inputs, and closes its output once
// they have all closed. It does not block. Each input's order is kept; there is
// none between inputs. The output's reader settles the messages, except those
// whose context ends before they are taken.
func Merge[T any](ins ...<-chan *sqstream.Message[T]) <-chan *sqstream.Message[T] {
	ins = slices.Clone(ins) // The caller may reuse its slice once Merge has returned.
	return produce(func(out chan<- *sqstream.Message[T]) {
		var wg conc.WaitGroup
		for _, in := range ins {
			wg.Go(func() {
				for m := range in {
					forward(out, m)
				}
			})
		}
		wg.Wait()
	})
}
