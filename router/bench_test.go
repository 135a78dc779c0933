package router_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/sqstream/sqstream/router"
)

func BenchmarkDispatch(b *testing.B) {
	large := `{"type":"order","items":[` + strings.Repeat(`{"sku":"A-1000","quantity":12},`, 33) + `{}]}`
	for _, c := range []struct {
		routes int
		body   string
	}{{10, created}, {1000, created}, {1000, large}} {
		b.Run(fmt.Sprintf("routes=%d/bytes=%d", c.routes, len(c.body)), func(b *testing.B) {
			r, m := router.New(), newMessage(c.body)
			handle(r, orders, succeed)
			for i := range c.routes - 1 {
				handle(r, router.Key{Type: "order", SubType: strconv.Itoa(i)}, succeed)
			}
			b.ReportAllocs()
			for b.Loop() {
				if err := r.Dispatch(b.Context(), m); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkAddAndRemove(b *testing.B) {
	for _, routes := range []int{10, 100_000} {
		b.Run(fmt.Sprintf("routes=%d", routes), func(b *testing.B) {
			r := router.New()
			for range routes {
				handle(r, orders, succeed)
			}
			for b.Loop() {
				handle(r, orders, succeed)()
			}
		})
	}
}
