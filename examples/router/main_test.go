package main

func Example() {
	main()
	// Unordered output:
	// ship: order 7, paid with 1250 cents
	// audit: order 7 was paid
	// audit: order 8 was cancelled
	// welcome: new@example.com
	// reported: router: no route for type "coupon", subtype "issued"
	// still queued: {"type":"coupon","subType":"issued"}
}
