package protocodec_test

import (
	"fmt"
	"log"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/sqstream/sqstream/ext/protocodec"
)

func ExampleBinary() {
	codec := protocodec.Binary[*durationpb.Duration]()

	body, err := codec.Encode(durationpb.New(90 * time.Second))
	if err != nil {
		log.Fatal(err)
	}
	d, err := codec.Decode(body)
	fmt.Println(body, d.AsDuration(), err)
	// Output: CFo= 1m30s <nil>
}

func ExampleJSON() {
	fmt.Println(protocodec.JSON[*durationpb.Duration]().Encode(durationpb.New(90 * time.Second)))
	// Output: "90s" <nil>
}
