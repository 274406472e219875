package sdk_test

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stagecrew/stagecrew/examples/game"
	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
	"github.com/stagecrew/stagecrew/sdk"
)

func TestInstallListsWhatIsNotInstalled(t *testing.T) {
	for _, info := range install(t).Tree() {
		if info.GetDisplayName() == "The Raid" && info.GetAvailability() == contentv1.Availability_AVAILABILITY_NOT_INSTALLED {
			return
		}
	}
	t.Error("the tree should list the Raid as not installed")
}

func TestModsAreInlineAndCanBeDisabled(t *testing.T) {
	modded := must(sdk.LoadInstall(sdk.InstallConfig{Paths: []string{"testdata/base.yaml"}, Mods: []string{"testdata/night.yaml"}}))(t)
	if p := modded.Proto(); len(p.GetPacks()) != 1 || len(p.GetInlinePacks()) != 1 {
		t.Errorf("described as %v", p)
	}
	if !must(modded.Resolve("Race"))(t).Has("Night") || must(modded.Resolve("Race", "night"))(t).Has("Night") {
		t.Error("Night should join Race unless its pack is disabled")
	}
}

func TestBadInstallsNameTheCause(t *testing.T) {
	base := string(must(os.ReadFile("testdata/base.yaml"))(t))
	typo := fstest.MapFS{"p.yaml": {Data: []byte(strings.Replace(base, "payload:", "paylod:", 1))}}
	twice := &contentv1.Build{Components: []*contentv1.Component{{Name: "A"}, {Name: "A"}}}
	for want, config := range map[string]sdk.InstallConfig{
		"InstallConfig.Paths": {},
		"nowhere.yaml":        {Paths: []string{"nowhere.yaml"}},
		"p.yaml:27":           {FS: typo, Paths: []string{"."}},
		"base":                {Paths: []string{"testdata/night.yaml"}},
		"one build":           {FS: game.Files, Paths: []string{"."}},
		"InstallConfig.Build": {Paths: []string{"testdata/base.yaml"}, Build: twice},
	} {
		if _, err := sdk.LoadInstall(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mention of %q", err, want)
		}
	}
}
