// Package game is Moonhaul, the example game: its packs and its builds.
package game

import "embed"

// Files holds the folders "packs" and "builds".
//
//go:embed packs builds
var Files embed.FS
