package work

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestOrdersHaveTheSizeAskedFor(t *testing.T) {
	for _, size := range []int{20, 256, 8 << 10, 64 << 10, 1 << 20} {
		if got := len(Encode(Template(size).Numbered(599_999))); got != size {
			t.Errorf("got %d bytes, want %d", got, size)
		}
	}
}

func TestPackedMessagesFillABillingUnit(t *testing.T) {
	l := Load{Records: 256, Size: 256, Packed: true}
	orders := make([]Order, l.PerMessage())
	for i := range orders {
		orders[i] = Template(l.Size)
	}
	if got := len(Encode(orders)); got != 64<<10 || l.Messages() != 2 {
		t.Errorf("got %d messages of up to %d bytes, want 2 of up to 64 KiB", l.Messages(), got)
	}
}

func TestTallyWantsEveryRecordIntact(t *testing.T) {
	tally := NewTally(Load{Records: 2, Size: 256})
	tally.Handle(tally.Order(0))
	tally.Handle(tally.Order(0))
	if tally.Check() == nil {
		t.Error("a repeat stood in for a missing record")
	}
	tally.Handle(tally.Order(1))
	<-tally.Complete()
	if err := tally.Check(); err != nil {
		t.Error(err)
	}
	tally.Handle(Order{ID: tally.Order(1).ID})
	if tally.Check() == nil {
		t.Error("a record passed without its fields")
	}
}

func TestTallyCountsDisorderWithinGroupsOnly(t *testing.T) {
	tally := NewTally(Load{Records: 6, Size: 256, Groups: 2})
	for _, i := range []int{1, 3, 5, 0, 4, 2} {
		tally.Handle(tally.Order(i))
	}
	if got := tally.OutOfOrder(); got != 1 {
		t.Errorf("got %d out of order, want 1", got)
	}
}

func TestP99(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tally := NewTally(Load{Kind: Follow, Records: 200, Size: 256})
		for i := range 200 {
			time.Sleep(time.Millisecond)
			tally.Handle(tally.Order(i))
		}
		if got := tally.P99(); got != 198*time.Millisecond {
			t.Errorf("got %v, want 198ms", got)
		}
	})
}
