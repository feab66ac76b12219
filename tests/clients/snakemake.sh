#!/bin/bash
# Snakemake over qsub, with the server killed in mid-run.
set -euxo pipefail

cat >status <<'END'
#!/bin/bash
set -e
job=$(qstat -f -x "$1")
case $job in
  *'<exit_status>0<'*) echo success ;;
  *'<job_state>C<'*) echo failed ;;
  *) echo running ;;
esac
END
chmod +x status
snakemake=(snakemake --snakefile "$(dirname "$0")/Snakefile" --jobs 3 --cluster-status ./status
  --cluster 'qsub -l nodes=1:ppn={threads},walltime=600' --cluster-cancel qdel)

"${snakemake[@]}" total &
until [[ -e began ]]; do sleep 0.1; done
kill -9 "$(cat "$DROVER_DIR/server.pid")"
touch go
until [[ $(echo square.?) != 'square.?' ]]; do sleep 0.1; done
drover up
wait $!
[[ $(cat total) == 0+1+4+9 ]]

if "${snakemake[@]}" broken; then exit 1; fi

set -m # Or a background process would ignore the interrupt.
"${snakemake[@]}" endless &
until [[ -e endless.began ]]; do sleep 0.1; done
kill -INT $!
if wait $!; then exit 1; fi
