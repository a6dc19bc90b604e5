// Package report writes one self-contained HTML page of a model's scores and a closed loop's results,
// with its verdict first. Of eshop it imports schemas, the simulator's packages, model, evaluate, score and study.
package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/evaluate"
	"eshop/evaluation/score"
	"eshop/predictor/model"
	"eshop/producers/simulator/sim"
)

// Content is what there is to show. The page leaves out the parts that are nil or empty.
type Content struct {
	// Files names the feed's files.
	Files []string

	Model  *model.Model
	Scores *evaluate.Report
	Curves evaluate.Curves

	Simulator *sim.Simulator
	Loop      *closedloop.Comparison
	Timings   []closedloop.Timing
}

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	style string
)

type page struct {
	Subject  string
	Style    template.CSS
	Verdict  verdict
	Sections []section
}

type section struct {
	Title, Lead string
	Figures     []figure
	Table       *score.Table
	// Ours is the column of the table to highlight.
	Ours  int
	Notes []string
	Facts [][2]string
}

// Write renders the page.
func Write(w io.Writer, c Content) error {
	layout, err := template.New("page").Parse(pageText)
	if err != nil {
		return err
	}
	p := page{Subject: c.subject(), Style: template.CSS(style), Verdict: c.verdict()}
	if c.Loop != nil {
		p.Sections = append(p.Sections, section{
			Title: "The handover in closed loop", Lead: "Every scheme drives the same UEs through the same radio: " + c.Loop.Setting(),
			Figures: schemeFigures(c.Loop), Table: new(c.Loop.Table()), Ours: 1, Notes: c.Loop.Notes(),
		})
	}
	if c.Scores != nil {
		p.Sections = append(p.Sections, section{
			Title: "The countdown and the trigger", Lead: c.Scores.Setting(),
			Figures: modelFigures(c.Scores, c.Curves), Table: new(c.Scores.Table()), Notes: c.Scores.Notes(),
			Facts: [][2]string{{"Model " + c.Model.ID, c.Model.Describe()}},
		})
	}
	if c.Simulator != nil {
		p.Sections = append(p.Sections, section{
			Title: "The scenario", Lead: "The channel follows TR 38.901, and the measurements TS 38.331.",
			Figures: append(sceneFigures(c.Simulator), timingFigures(c.Timings)...), Facts: sceneFacts(c.Simulator),
		})
	}
	for i := range p.Sections {
		p.Sections[i].Figures = slices.DeleteFunc(p.Sections[i].Figures, func(f figure) bool { return f.empty })
	}
	return layout.Execute(w, p)
}

// subject names files without their folders, which a page that is passed around should not give away.
func (c Content) subject() string {
	const listed = 3
	if c.Simulator != nil {
		return c.Simulator.Scenario.Name
	}
	var names []string
	for _, path := range c.Files[:min(len(c.Files), listed)] {
		names = append(names, filepath.Base(path))
	}
	if len(c.Files) > listed {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(c.Files)-listed)
	}
	return strings.Join(names, ", ")
}
