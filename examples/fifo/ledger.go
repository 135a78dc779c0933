package main

import (
	"fmt"
	"maps"
	"slices"
	"sync"
)

// ledger stands for a database. It is safe for concurrent use.
type ledger struct {
	mu       sync.Mutex
	accounts map[string][]Entry
	total    int
}

// book adds e to its account, and returns the number of entries in the ledger.
// It skips an entry that it has, since a crash before the ack repeats one.
func (l *ledger) book(e Entry) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accounts == nil {
		l.accounts = map[string][]Entry{}
	}
	if account := l.accounts[e.Customer]; e.Seq > len(account) {
		l.accounts[e.Customer] = append(account, e)
		l.total++
	}
	return l.total
}

func (l *ledger) print() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, customer := range slices.Sorted(maps.Keys(l.accounts)) {
		fmt.Println(customer)
		balance := 0
		for _, e := range l.accounts[customer] {
			balance += e.Amount
			fmt.Printf("  #%d %+5d = %3d\n", e.Seq, e.Amount, balance)
		}
	}
}
