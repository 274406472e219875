package main

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	module = "github.com/stagecrew/stagecrew"
	// user is numeric, or Kubernetes couldn't tell that it isn't root.
	user = "65532:65532"
)

// release is one program's images.
type release struct {
	tag    name.Tag
	images []v1.Image
	index  v1.ImageIndex
}

// buildRelease gives the same digests for the same source and Go version: nothing in an image has a date or a path.
func buildRelease(ctx context.Context, program string, tag name.Tag, architectures []string) (release, error) {
	r := release{tag: tag, index: empty.Index}
	for _, architecture := range architectures {
		binary, err := compile(ctx, program, architecture)
		if err != nil {
			return release{}, err
		}
		image, err := assemble(program, architecture, binary)
		if err != nil {
			return release{}, err
		}
		platform := &v1.Platform{OS: "linux", Architecture: architecture}
		r.images = append(r.images, image)
		r.index = mutate.AppendManifests(r.index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return r, nil
}

func compile(ctx context.Context, program, architecture string) ([]byte, error) {
	source := module + "/services/" + program + "/cmd/" + program
	if program == "operator" {
		source = module + "/k8s/operator/cmd/operator"
	}
	dir, err := os.MkdirTemp("", "stagecrew-image")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, program)
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", binary, source)
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+architecture)
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("compiling %s for %s: %w\n%s", program, architecture, err, output)
	}
	return os.ReadFile(binary)
}

func assemble(program, architecture string, binary []byte) (v1.Image, error) {
	layer, err := newLayer([]file{
		{path: program, mode: 0o755, content: binary},
		{path: "etc/", mode: 0o755},
		{path: "etc/ssl/", mode: 0o755},
		{path: "etc/ssl/certs/", mode: 0o755},
		{path: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, content: publicRoots()},
	})
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           "linux",
		Architecture: architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       user,
			Entrypoint: []string{"/" + program},
			WorkingDir: "/",
			Labels:     map[string]string{"org.opencontainers.image.source": "https://" + module},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// file is a folder if its path ends in a slash.
type file struct {
	path    string
	mode    int64
	content []byte
}

func newLayer(files []file) (v1.Layer, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, f := range files {
		if err := writer.WriteHeader(&tar.Header{Name: f.path, Mode: f.mode, Size: int64(len(f.content))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(f.content); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}

// publicRoots lets a service reach a public token issuer. They are Mozilla's, never the building machine's.
func publicRoots() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil { // a PEM file cannot express one
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}
