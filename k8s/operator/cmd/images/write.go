package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/match"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const nameAnnotation = "org.opencontainers.image.ref.name"

func (o options) write(ctx context.Context, releases []release) error {
	if o.layout != "" {
		if err := writeLayout(o.layout, releases); err != nil {
			return err
		}
	}
	if o.tarball != "" {
		if err := writeTarball(o.tarball, releases); err != nil {
			return err
		}
	}
	if o.push {
		return push(ctx, releases)
	}
	return nil
}

// writeLayout keeps what the layout already holds under other names.
func writeLayout(dir string, releases []release) error {
	path, err := layout.FromPath(dir)
	if errors.Is(err, fs.ErrNotExist) {
		path, err = layout.Write(dir, empty.Index)
	}
	if err != nil {
		return err
	}
	for _, r := range releases {
		named := layout.WithAnnotations(map[string]string{nameAnnotation: r.tag.String()})
		if err := path.ReplaceIndex(r.index, match.Name(r.tag.String()), named); err != nil {
			return err
		}
	}
	return nil
}

func writeTarball(path string, releases []release) error {
	images := map[name.Tag]v1.Image{}
	for _, r := range releases {
		images[r.tag] = r.images[0]
	}
	return tarball.MultiWriteToFile(path, images)
}

func push(ctx context.Context, releases []release) error {
	for _, r := range releases {
		if err := remote.WriteIndex(r.tag, r.index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return fmt.Errorf("pushing %s: %w", r.tag, err)
		}
	}
	return nil
}
