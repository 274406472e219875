package selector

import "testing"

func TestMatches(t *testing.T) {
	labels := map[string]string{"mode": "ranked", "example.com/region": "eu", "blank": ""}
	for text, want := range map[string]bool{
		"": true, " mode ": true, "!mode": false, "! test": true, "test": false,
		"mode=ranked": true, "mode == ranked": true, "mode=casual": false, "blank=": true, "test=": false,
		"mode!=ranked": false, "test!=x": true,
		"example.com/region in (us, eu),mode=ranked,!test": true, "mode in(casual)": false,
		"mode notin (ranked,casual)": false, "test notin (a)": true,
	} {
		selector, err := Parse(text)
		if err != nil || selector.Matches(labels) != want {
			t.Errorf("%q: got %v and %v, want %v", text, selector.Matches(labels), err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, text := range []string{",", "a,", "=b", "a=b=c", "a in b", "a in (b", "a b", "a=b c", "-a", "a=é", "a>1", "!a=b", "A.com/b"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("mode=ranked,region in (eu,us),!test")
	f.Fuzz(func(t *testing.T, text string) {
		selector, _ := Parse(text)
		for _, r := range selector {
			if err := CheckLabel(r.key, ""); err != nil {
				t.Errorf("%q selects by a key that no session can have: %v", text, err)
			}
		}
	})
}
