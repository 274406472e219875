package offline

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/cli"
	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
	"github.com/stagecrew/stagecrew/internal/apierror"
	"github.com/stagecrew/stagecrew/internal/experience"
	"github.com/stagecrew/stagecrew/internal/pack"
	"github.com/stagecrew/stagecrew/internal/packfile"
)

type lintResult struct {
	Errors      []packfile.Problem `json:"errors"`
	Warnings    []packfile.Problem `json:"warnings"`
	Packs       []lintedPack       `json:"packs"`
	Builds      int                `json:"buildCount"`
	ObjectTypes int                `json:"objectTypeCount"`
}

type lintedPack struct {
	Name      string `json:"name"`
	Version   string `json:"version"`
	Digest    string `json:"digest"`
	ContentID string `json:"contentId"`
}

func lintCommand() *cobra.Command {
	var files cli.Files
	var given versions
	cmd := &cobra.Command{
		Use:   "lint PATH...",
		Short: "Check packs, builds and *_def.json files",
		Long: `Check packs, builds and *_def.json files, and report every problem with its file and line.

When the packs make up one install, also warn of clashes between them and of experiences that can't activate.
Warnings alone exit 0.`,
		Example: `  stagecrew lint content/
  stagecrew lint base/ mods/night/pack.yaml --game-version 1.4
  stagecrew lint items_def/ -o json`,
		Args: cli.Args("PATH..."),
		RunE: func(cmd *cobra.Command, paths []string) error {
			result := lint(files.Inspect(cmd, paths), given)
			refusal := cli.ReportProblems(cmd, result.Errors, result.Warnings)
			if err := cli.Print(cmd, result, result.write); err != nil {
				return err
			}
			return refusal
		},
	}
	cli.AlsoTakePathFlag(cmd)
	given.addFlags(cmd)
	files.AddLimitFlags(cmd)
	return cmd
}

func lint(contents *packfile.Contents, given versions) *lintResult {
	result := &lintResult{
		Errors:      append([]packfile.Problem{}, contents.Errors...),
		Warnings:    append([]packfile.Problem{}, contents.Warnings...),
		Packs:       []lintedPack{},
		Builds:      len(contents.Builds),
		ObjectTypes: len(contents.Unowned),
	}
	for _, p := range contents.Packs {
		result.Packs = append(result.Packs, lintedPack{p.Spec.GetName(), p.Spec.GetVersion(), p.Digest, p.ContentID})
		result.ObjectTypes += len(p.Spec.GetObjectTypes())
	}
	result.Errors = append(result.Errors, reusedContentIDs(contents.Packs)...)
	if len(result.Errors) == 0 {
		result.Warnings = append(result.Warnings, installWarnings(contents, given)...)
	}
	return result
}

func (r *lintResult) write(out *cli.Printer) {
	out.Linef("%s, %s. Valid: %s, %s, %s.", cli.Count(len(r.Errors), "error"), cli.Count(len(r.Warnings), "warning"),
		cli.Count(len(r.Packs), "pack"), cli.Count(r.Builds, "build"), cli.Count(r.ObjectTypes, "object type"))
}

// reusedContentIDs finds the versions that the catalog would refuse once it holds an earlier one.
func reusedContentIDs(packs []*packfile.Pack) []packfile.Problem {
	var problems []packfile.Problem
	first := map[[3]string]*pack.Pack{}
	for _, p := range packs {
		key := [3]string{p.Game, p.Spec.GetName(), p.ContentID}
		if first[key] == nil {
			first[key] = p.Pack
		} else if err := pack.CheckReuse(first[key], p.Pack); err != nil {
			problems = append(problems, p.Problem("spec.contentId", apierror.Message(err)))
		}
	}
	return problems
}

// installWarnings finds what only shows when packs meet. Each cause is given once, however much depends on it.
func installWarnings(contents *packfile.Contents, given versions) []packfile.Problem {
	tree, err := experience.NewTree(given.install(contents.CheckedPacks()))
	if err != nil {
		return secondBaseWarnings(contents.Packs) // A mod on its own, or a pack in two versions, is no install and no mistake.
	}
	var warnings []packfile.Problem
	for _, warning := range tree.Warnings() {
		warnings = append(warnings, packfile.Problem{Message: warning.GetMessage()})
	}

	var causes []string
	affected := map[string][]*contentv1.ExperienceInfo{}
	for _, e := range tree.Experiences() {
		if cause := pack.Key(e.GetRootCause()); cause != "" && e.GetPack() != nil {
			if affected[cause] == nil {
				causes = append(causes, cause)
			}
			affected[cause] = append(affected[cause], e)
			if last := len(affected[cause]) - 1; pack.Key(e.GetTag()) == cause {
				affected[cause][0], affected[cause][last] = e, affected[cause][0]
			}
		}
	}
	for _, cause := range causes {
		e := affected[cause][0]
		if e.GetAvailability() == contentv1.Availability_AVAILABILITY_INCOMPATIBLE && given == (versions{}) {
			continue
		}
		message := e.GetReason()
		if others := len(affected[cause]) - 1; others > 0 {
			message += fmt.Sprintf(" (%s unavailable for the same cause)", cli.Count(others, "more experience"))
		}
		if warning := problemAt(contents, e, message); !hasWarningAt(contents, warning) {
			warnings = append(warnings, warning)
		}
	}
	return append(warnings, loopWarnings(contents, tree)...)
}

// secondBaseWarnings finds packs that no machine could have together, as when a mod starts as a copy of the game.
func secondBaseWarnings(packs []*packfile.Pack) []packfile.Problem {
	var warnings []packfile.Problem
	firstInGame := map[string]*packfile.Pack{}
	for _, p := range packs {
		at := slices.IndexFunc(p.Spec.GetExperiences(), (*contentv1.Experience).GetBase)
		switch first := firstInGame[p.Game]; {
		case at < 0:
		case first == nil:
			firstInGame[p.Game] = p
		case first.Spec.GetName() != p.Spec.GetName():
			warnings = append(warnings, p.Problem(fmt.Sprintf("spec.experiences[%d].base", at),
				fmt.Sprintf("%s has a base experience too, and an install has exactly one", first.Pack)))
		}
	}
	return warnings
}

// loopWarnings finds chains that loop across packs, which no single pack shows.
func loopWarnings(contents *packfile.Contents, tree *experience.Tree) []packfile.Problem {
	var warnings []packfile.Problem
	for _, e := range tree.Experiences() {
		if len(e.GetOptionalDependencies())+len(e.GetExtends()) == 0 {
			continue
		}
		if _, err := tree.Resolve(e.GetTag()); experience.ErrLoop.Is(err) {
			warnings = append(warnings, problemAt(contents, e, apierror.Message(err)))
		}
	}
	return warnings
}

func problemAt(contents *packfile.Contents, info *contentv1.ExperienceInfo, message string) packfile.Problem {
	for _, p := range contents.Packs {
		if p.Spec.GetName() != info.GetPack().GetName() {
			continue
		}
		for i, e := range p.Spec.GetExperiences() {
			if e.GetGuid() == info.GetGuid() {
				return p.Problem(fmt.Sprintf("spec.experiences[%d]", i), message)
			}
		}
	}
	return packfile.Problem{Message: message}
}

func hasWarningAt(contents *packfile.Contents, place packfile.Problem) bool {
	for _, warning := range contents.Warnings {
		if warning.Message = place.Message; warning == place {
			return true
		}
	}
	return false
}
