// Images builds Stagecrew's container images, with no Docker daemon and no base image. Run it in the checkout:
//
//	go run ./k8s/operator/cmd/images --repository registry.example.com/stagecrew --tag v1 --push
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/spf13/cobra"
)

var allImages = []string{"catalog", "resolver", "session", "relay", "operator"}

type options struct {
	repository, tag string
	architectures   []string
	push            bool
	layout, tarball string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:          "images (--push | --layout DIR | --tarball FILE) [" + strings.Join(allImages, "|") + "]...",
		Short:        "Build Stagecrew's container images: those named, or all of them",
		ValidArgs:    allImages,
		Args:         cobra.OnlyValidArgs,
		SilenceUsage: true,
		RunE: func(command *cobra.Command, images []string) error {
			if len(images) == 0 {
				images = allImages
			}
			if o.tarball != "" && !command.Flags().Changed("arch") {
				o.architectures = []string{runtime.GOARCH}
			}
			return o.run(command, images)
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.repository, "repository", "stagecrew.local", "what comes before each image's own name")
	flags.StringVar(&o.tag, "tag", "dev", "the images' tag")
	flags.StringSliceVar(&o.architectures, "arch", []string{"amd64", "arm64"}, "the architectures; for a tarball, this machine's by default")
	flags.BoolVar(&o.push, "push", false, "push to the repository, with the credentials of docker or podman login")
	flags.StringVar(&o.layout, "layout", "", "write an OCI image layout to this folder")
	flags.StringVar(&o.tarball, "tarball", "", "write an archive for docker load or kind load to this file")
	command.MarkFlagsOneRequired("push", "layout", "tarball")
	return command
}

func (o options) run(command *cobra.Command, images []string) error {
	if o.tarball != "" && len(o.architectures) != 1 {
		return errors.New("a tarball holds one architecture: give one --arch, or use --layout")
	}
	if len(o.architectures) == 0 {
		return errors.New("--arch names no architecture")
	}
	var built []release
	for _, image := range slices.Compact(slices.Sorted(slices.Values(images))) {
		tag, err := name.NewTag(strings.TrimSuffix(o.repository, "/") + "/" + image + ":" + o.tag)
		if err != nil {
			return fmt.Errorf("check --repository and --tag: %w", err)
		}
		command.PrintErrln("building", tag)
		r, err := buildRelease(command.Context(), image, tag, o.architectures)
		if err != nil {
			return err
		}
		built = append(built, r)
	}
	if err := o.write(command.Context(), built); err != nil {
		return err
	}
	for _, r := range built {
		digest, err := r.index.Digest()
		if err != nil {
			return err
		}
		fmt.Fprintf(command.OutOrStdout(), "%s@%s\n", r.tag, digest)
	}
	return nil
}
