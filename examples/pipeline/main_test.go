package main

func Example() {
	main()
	// Output:
	// reported: row 42 is locked
	// deliveries: 101
	// rows stored: 100
	// invoices forwarded: 100
	// orders left: 0
}
