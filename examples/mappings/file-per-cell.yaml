# A scanner's logs, with a folder for each drive and in it a file for each cell, such as north-loop/101.csv:
#   Date;Time;Level
#   31/01/2026;12:00:00,040;-81,5
time: [Date, Time]
time_format: day-first
time_zone: Europe/Dublin
ue: $folder
hold: 200ms                    # the files' times differ, so each level stays in the reports that follow it
measurements:
  - {cell: $file, rsrp: Level}
