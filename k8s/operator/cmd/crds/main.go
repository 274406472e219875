// Crds writes the Pack and Build CustomResourceDefinitions, with schemas and descriptions taken from the protos.
// Run it from the top of the checkout, with buf on PATH:
//
//	go run ./k8s/operator/cmd/crds
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"sigs.k8s.io/yaml"
)

const header = "# Generated from the protos by `go run ./k8s/operator/cmd/crds`. DO NOT EDIT.\n"

func main() {
	files, err := generate(".")
	if err != nil {
		log.Fatal(err)
	}
	for path, text := range files {
		if err := os.WriteFile(path, text, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate gives each definition's text by its path in the checkout at root.
func generate(root string) (map[string][]byte, error) {
	protos, err := compileProtos(root)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, r := range resources {
		spec, err := protos.FindDescriptorByName(protoreflect.FullName("stagecrew.content.v1." + r.kind))
		if err != nil {
			return nil, err
		}
		text, err := yaml.Marshal(r.definition(messageSchema(spec.(protoreflect.MessageDescriptor))))
		if err != nil {
			return nil, err
		}
		files[filepath.Join(root, "k8s", "base", "crds", r.plural()+".yaml")] = append([]byte(header), text...)
	}
	return files, nil
}

// compileProtos asks buf, because the descriptors in generated Go have no comments.
func compileProtos(root string) (*protoregistry.Files, error) {
	buf := exec.Command("buf", "build", "--as-file-descriptor-set", "--output", "-")
	buf.Dir, buf.Stderr = root, os.Stderr
	encoded, err := buf.Output()
	if err != nil {
		return nil, fmt.Errorf("buf build: %w", err)
	}
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(encoded, &set); err != nil {
		return nil, err
	}
	return protodesc.NewFiles(&set)
}
