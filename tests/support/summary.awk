# Sums up a run of ctest, which itself knows only whole programs and takes a skipped case for a pass.
# It also sums up what tests/platforms/checks prints, on systems that have no ctest.
#
# It counts the cases of cmocka, Python's unittest and Node's test runner; any other program is one
# case. A skip's reason is the last line "SKIPPED: reason" before it. These fail too: a skip with no
# reason, a case that began and never ended, a program that ran no case, and a run with no pass.

function pass() {
    passed++
    cases++
}

function fail(name, why) {
    failures = failures "FAILED   " name (why == "" ? "" : ": " why) "\n"
    failed++
    cases++
    has_failed = 1
}

function is_expected(line,    i) {
    for (i = 1; i <= expected_count; i++) {
        if (line ~ expected[i]) {
            return 1
        }
    }
    return configuration == ""
}

function skip(name, why) {
    if (why == "") {
        fail(name, "skipped with no reason")
    } else if (!is_expected(name ": " why)) {
        fail(name, "skipped, which is not expected in " configuration ": " why)
    } else {
        skips = skips "SKIPPED  " name ": " why "\n"
        skipped++
        cases++
    }
    reason = ""
}

# Returns the full name of the cmocka case that this line ends.
function end_case(    name) {
    name = program "/" running
    running = ""
    return name
}

function end_program(    verdict) {
    verdict = verdicts[program]
    if (running != "") {
        fail(end_case(), verdict == "Passed" ? "the program left in its midst" : verdict)
    } else if (verdict == "Skipped") {
        skip(program, reason)
    } else if (verdict != "Passed") {
        if (!has_failed) {
            fail(program, verdict == "Failed" ? "" : verdict)
        }
    } else if (reason != "") {
        skip(program, reason)
    } else if (cases == 0 && has_runner) {
        fail(program, "it ran no case")
    } else if (cases == 0) {
        pass()
    }
    program = ""
}

part == "expected" && !/^(#|$)/ && index("," $1 ",", "," configuration ",") {
    sub(/^[^ ]+ +/, "")
    expected[++expected_count] = $0
}

part == "verdicts" && /^ *[0-9]+\/[0-9]+ Test +#[0-9]+: .* sec$/ {
    name = $4
    sub(/^[^:]*: [^ ]+ [. *]*/, "")
    sub(/ +[0-9.]+ sec$/, "")
    verdicts[name] = $0
}

part != "output" { next }

program == "" {
    if (/^([0-9]+\/[0-9]+ Test|Check begins): /) {
        program = $3
        running = reason = ""
        cases = has_failed = has_runner = 0
    }
    next
}

/^<end of output>$/ { end_program() }

/^Check ends: / {
    verdicts[program] = $3 == 0 ? "Passed" : $3 == 77 ? "Skipped" : "exit status " $3
    end_program()
}

/^SKIPPED: / { reason = substr($0, 10) }

/^\[==========\] |^Ran [0-9]+ tests? in |^TAP version / { has_runner = 1 }

/\[ RUN      \] / { running = $NF }
/\[       OK \] / && running != "" { end_case(); pass() }
/\[  SKIPPED \] / && running != "" { skip(end_case(), reason) }
/\[  FAILED  \] / && running != "" { fail(end_case()) }
/\[  FAILED  \] GROUP / { fail(program, "its " tolower($NF) " failed") }

/^test_[^ ]* \(.* \.\.\. ok$/ { pass() }
/^test_[^ ]* \(.* \.\.\. (FAIL|ERROR)$/ { fail(program "/" $1) }
match($0, / \.\.\. skipped ['"]/) {
    skip(program "/" $1, substr($0, RSTART + RLENGTH, length($0) - RSTART - RLENGTH))
}

/^ *(not )?ok [0-9]+ - / {
    is_ok = $1 == "ok"
    sub(/^[^-]*- /, "")
    if (match($0, / # SKIP/)) {
        skip(program "/" substr($0, 1, RSTART - 1), substr($0, RSTART + RLENGTH + 1))
    } else if (is_ok) {
        pass()
    } else {
        fail(program "/" $0)
    }
}

END {
    printf "\n%s%s", skips, failures
    if (passed + failed == 0) {
        print "No test ran."
    }
    printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
    exit failed > 0 || passed == 0
}
