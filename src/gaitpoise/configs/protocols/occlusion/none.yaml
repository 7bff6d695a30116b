# Only the clean row.
series: {}
