package work

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// OrderType is the event type of every order that has room for one.
const OrderType = "order"

// firstID gives every id the same width, and so every order the same size. An
// order with nothing but its id takes 20 bytes.
const firstID = 1_000_000_000_000

// Order is the record that every contestant decodes or encodes.
type Order struct {
	ID       int64  `json:"id"`
	Type     string `json:"type,omitempty"`
	PlacedAt int64  `json:"placedAt,omitempty"` // Unix microseconds
	Customer string `json:"customer,omitempty"`
	Express  bool   `json:"express,omitempty"`
	Items    []Item `json:"items,omitempty"`
	Note     string `json:"note,omitempty"`
}

// Item is a line of an [Order].
type Item struct {
	SKU      string  `json:"sku"`
	Title    string  `json:"title"`
	Quantity int     `json:"quantity"`
	Price    float64 `json:"price"`
}

// Template returns an order whose JSON takes size bytes. It grows by items, so
// that a large body has as much structure as a small one. If size leaves no
// room for the usual fields, the order is a bare id.
func Template(size int) Order {
	o := Order{
		ID: firstID, Type: OrderType, PlacedAt: time.Now().UnixMicro(),
		Customer: "customer-042@example.com", Express: true,
		Items: []Item{item(0)}, Note: ".",
	}
	room := size - len(Encode(o))
	if room < 0 {
		return Order{ID: firstID}
	}
	for step := len(Encode(item(0))) + len(","); room >= step; room -= step {
		o.Items = append(o.Items, item(len(o.Items)))
	}
	const note = "Leave it with the neighbour "
	o.Note = strings.Repeat(note, room/len(note)+1)[:room] + o.Note
	return o
}

// item returns lines that differ in content but not in size.
func item(i int) Item {
	return Item{
		SKU: fmt.Sprintf("SKU-%06d", i%1e6), Title: "Enamel coffee mug, midnight blue",
		Quantity: 1 + i%9, Price: 10.25 + float64(i%80),
	}
}

// Numbered returns o as record i of a run, counted from zero.
func (o Order) Numbered(i int) Order {
	o.ID = firstID + int64(i)
	return o
}

// Encode returns v as encoding/json writes it.
func Encode[T Order | []Order | Item](v T) []byte {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err) // only a price that is not a number could fail
	}
	return encoded
}
