// Modzip packs the checkout's last commit as a module zip, laid out as a module
// proxy, so that the module can be installed without being published:
//
//	go run ./internal/modzip DIR VERSION
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: modzip DIR VERSION")
	}
	if err := pack(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func pack(proxy, version string) error {
	checkout, err := os.Getwd()
	if err != nil {
		return err
	}
	goMod, err := os.ReadFile("go.mod")
	if err != nil {
		return err
	}
	m := module.Version{Path: modfile.ModulePath(goMod), Version: version}
	var archive bytes.Buffer
	if err := zip.CreateFromVCS(&archive, m, checkout, "HEAD", ""); err != nil {
		return err
	}
	dir := filepath.Join(proxy, m.Path, "@v")
	write := func(name string, data []byte) error { return os.WriteFile(filepath.Join(dir, name), data, 0o644) }
	return errors.Join(
		os.MkdirAll(dir, 0o755),
		write("list", []byte(version+"\n")),
		write(version+".info", fmt.Appendf(nil, `{"Version":%q}`, version)),
		write(version+".mod", goMod),
		write(version+".zip", archive.Bytes()),
	)
}
