name: git chimera gate
description: >-
  Pass only if the required checks have passed on exactly this commit's bytes, and say where a
  reviewer should look.
inputs:
  rerun:
    description: Whether to also run the base policy's commands here, true or false.
    default: "false"
  remote:
    description: The remote, or URL, that holds the records.
    default: origin
  branch-prefix:
    description: The value of chimera.branchPrefix, if the team keeps its records under refs/heads/.
    default: ""
  fail:
    description: Whether a failed gate fails the step, true or false. With false it only reports.
    default: "true"
  review:
    description: >-
      Whether to also review the change, true or false. With the permission pull-requests: write,
      one comment on the pull request is kept up to date.
    default: "true"
  fail-on:
    description: The review's verdict from which the step fails, never, look or block.
    default: never
  path:
    description: The folder of the clone, as given to actions/checkout.
    default: "."
  token:
    description: >-
      A token that can read this repository and any private fork or records repository. By default
      the credentials that actions/checkout left in the clone are used.
    default: ""
outputs:
  status:
    description: PASS or FAIL, for the head of the change.
    value: ${{ steps.gate.outputs.status }}
  verdict:
    description: The review's verdict, CLEAR, LOOK or BLOCK. It is empty if there was no review.
    value: ${{ steps.gate.outputs.verdict }}
  behind-base:
    description: Whether the base has changes that the head lacks, true, false or unknown.
    value: ${{ steps.gate.outputs.behind-base }}
  covered:
    description: >-
      true if the gate passed and a merge with the base has the same bytes, so that the same checks
      need not run again.
    value: ${{ steps.gate.outputs.covered }}
runs:
  using: composite
  steps:
    - id: install
      name: Install git-chimera
      shell: bash
      # From the action's own folder, so that nothing in the change is imported.
      run: |
        cd "$GITHUB_ACTION_PATH"
        python3 -m venv "$RUNNER_TEMP/git-chimera"
        export PIP_CONSTRAINT=action-constraints.txt PIP_BUILD_CONSTRAINT=action-constraints.txt
        "$RUNNER_TEMP/git-chimera/bin/python" -m pip install --quiet --no-compile .
    - id: gate
      name: Judge the evidence
      shell: bash
      env:
        RERUN: ${{ inputs.rerun }}
        REMOTE: ${{ inputs.remote }}
        BRANCH_PREFIX: ${{ inputs.branch-prefix }}
        FAIL: ${{ inputs.fail }}
        REVIEW: ${{ inputs.review }}
        FAIL_ON: ${{ inputs.fail-on }}
        COMMENT_TOKEN: ${{ github.token }}
        CLONE: ${{ inputs.path }}
        TOKEN: ${{ inputs.token }}
      run: |
        failed() { printf 'status=FAIL\ncovered=false\n' >>"$GITHUB_OUTPUT"; }
        refuse() { failed; echo "::error title=git chimera gate::$1"; exit 2; }
        case $FAIL in true | false) ;; *) refuse "The input fail must be true or false." ;; esac
        case $RERUN in true | false) ;; *) refuse "The input rerun must be true or false." ;; esac
        case $REVIEW in true | false) ;; *) refuse "The input review must be true or false." ;; esac
        case $REVIEW/$FAIL_ON in
          */never | true/look | true/block) ;;
          *) refuse "The input fail-on must be never or, with the review on, look or block." ;;
        esac
        [ -n "$REMOTE" ] || refuse "The input remote is empty. Leave it out to use origin."
        [ -z "$TOKEN" ] || [ "$RERUN" = false ] ||
          refuse "With rerun, the change's own code could read the input token. Use only one of them."
        [ -e "${CLONE:-.}/.git" ] ||
          refuse "There is no clone in the folder that the input path names. Run actions/checkout first, with git installed, and give both the same path."
        cd -- "${CLONE:-.}"

        # In a container, another user owns the clone and its submodules. This file lets git read
        # them in this step alone. Older versions of git take the setting only from a global file.
        settings=$(mktemp "$RUNNER_TEMP/gitconfig.XXXXXX")
        for file in "${GIT_CONFIG_GLOBAL:-${XDG_CONFIG_HOME:-$HOME/.config}/git/config}" \
          "${GIT_CONFIG_GLOBAL:-$HOME/.gitconfig}"; do
          git config --file "$settings" --add include.path "$file"
        done
        git config --file "$settings" safe.directory '*'
        export GIT_CONFIG_GLOBAL=$settings

        if [ -n "$TOKEN" ]; then
          # The empty value drops the header that actions/checkout has set for the same server.
          credentials=$(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')
          echo "::add-mask::$credentials"
          for value in "" "AUTHORIZATION: basic $credentials"; do
            n=${GIT_CONFIG_COUNT:-0}
            export "GIT_CONFIG_KEY_$n=http.$GITHUB_SERVER_URL/.extraheader" \
              "GIT_CONFIG_VALUE_$n=$value" GIT_CONFIG_COUNT=$((n + 1))
          done
        fi
        if [ -n "$BRANCH_PREFIX" ]; then git config -- chimera.branchPrefix "$BRANCH_PREFIX"; fi

        flags=(--fetch "$REMOTE" --format github)
        if [ "$RERUN" = true ]; then flags+=(--rerun); fi
        level=error
        if [ "$FAIL" = false ]; then level=notice; fi
        code=0
        set -o pipefail
        chimera() {
          env -u RERUN -u REMOTE -u BRANCH_PREFIX -u FAIL -u REVIEW -u FAIL_ON -u COMMENT_TOKEN \
            -u CLONE -u TOKEN "$RUNNER_TEMP/git-chimera/bin/git-chimera" "$@"
        }

        # The review comes first, so that it does not depend on anything that rerun has executed.
        review_code=0
        if [ "$REVIEW" = true ]; then
          review=(--fetch "$REMOTE" --format github --fail-on "$FAIL_ON" --comment)
          if [ "$RERUN" = true ]; then review+=(--no-checks); fi
          CHIMERA_COMMENT_TOKEN=$COMMENT_TOKEN chimera review "${review[@]}" || review_code=$?
        fi

        chimera gate "${flags[@]}" | sed "s/^::error /::$level /" || code=$?
        if [ "$code" = 0 ]; then echo status=PASS >>"$GITHUB_OUTPUT"; else failed; fi
        if [ "$FAIL" = true ] && [ "$code" != 0 ]; then exit "$code"; fi
        if [ "$FAIL_ON" != never ]; then exit "$review_code"; fi
