package feed_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/producers/feed"
)

// tree writes files under a new folder, by their paths in it.
func tree(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return folder
}

func TestPartitionFoldersAreColumns(t *testing.T) {
	folder := tree(t, map[string]string{
		"serving=1%2F9/event=__HIVE_DEFAULT_PARTITION__/0.csv": "time,ue,cell,rsrp\n1767225600,u,1/9,-80\n",
		"serving=1%2F9/event=A3/0.jsonl":                       `{"time":1767225601,"ue":"u","cell":"2","rsrp":null}`,
		"serving=NULL/event=/_ue=u/0.csv":                      "time,cell,rsrp\n1767225603,2,-82\n",
		"serving=2/time=2026-01-01/0.csv":                      "time,ue,cell,rsrp\n1767225604,u,2,-83\n",
		"serving=2/time=2026-01-01/1.jsonl":                    `{"time":1767225605,"ue":"u","cells":[{"cell":"2","rsrp":-84}]}`,
	})
	type row struct {
		Time int64   `parquet:"time,timestamp(microsecond)"`
		UE   string  `parquet:"ue"`
		Cell int32   `parquet:"cell"`
		RSRP float32 `parquet:"rsrp"`
	}
	require.NoError(t, parquet.WriteFile(filepath.Join(folder, "serving=2", "0.parquet"), []row{{int64(fixture.At(2000)), "u", 2, -81}}))
	require.Equal(t, []string{
		"u@0 report 1/9 1/9=-80", "u@1000 a3 1/9>2", "u@2000 report 2 2=-81", "u@3000 report  2=-82", "u@4000 report 2 2=-83", "u@5000 report 2 2=-84",
	}, brief(mustRead(t, nil, folder).Records))
}

func TestAPartitionedDataSetStatesItsSettingsAsOneFileDoes(t *testing.T) {
	const header = "time,ue,serving,cell,rsrp,time_to_trigger_ms\n"
	folder := tree(t, map[string]string{
		"event=A3/0.csv":   header + "12:00:01,u,a,b,,320\n",
		"event=NULL/0.csv": header + "12:00:00,u,a,a,-80,\n12:00:00,v,a,a,-80,\n12:00:01,v,b,b,-80,\n",
	})
	require.Equal(t, map[string]string{"u": "a3 A3 320ms", "v": "serving A3 320ms"}, labellings(t, feed.Choices{}, folder))
}

func TestAResentRowKeepsItsPartitionColumns(t *testing.T) {
	folder := tree(t, map[string]string{"serving=a/0.csv": "time,ue,cell,rsrp\n1767225600,u,a,-80\n1767225600,v,a,76\n"})
	letters := lettersFile(t, read(t, feed.Options{}, folder).letters)
	require.Equal(t, []string{"v@0 report a a=-81"}, brief(read(t, feed.Options{Resend: true, Unit: feed.NRIndex}, letters).Records))
}
