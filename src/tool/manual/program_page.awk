# Makes the man page of the program $PROF from its help. The input is the rest of the page.

function read_help(words, lines,    command, count, line) {
    command = "\"$PROF\" " words " --help"
    while ((command | getline line) > 0) {
        if (line ~ /^                     /) { # the rest of an option's help
            sub(/^ +/, " ", line)
            lines[count] = lines[count] line
        } else {
            lines[++count] = line
        }
    }
    if (close(command) != 0 || count == 0) {
        print "prof " words " --help failed" > "/dev/stderr"
        exit 1
    }
    return count
}

# Such as "  -o, --output FILE    write to FILE".
function tagged_line(line) {
    end_block()
    sub(/^ +/, "", line)
    match(line, /  +/)
    print ".TP"
    print "\\fB" escaped(substr(line, 1, RSTART - 1)) "\\fP"
    print escaped(substr(line, RSTART + RLENGTH))
    is_at_top = 0
}

function print_command(command,    lines, count, i, part) {
    count = read_help(command, lines)
    heading(".SS", "prof " command)
    begin_block("prose")
    print "\\fB" escaped(substr(lines[1], length("Usage: ") + 1)) "\\fP"
    for (i = 2; i <= count; i++) {
        if (lines[i] ~ /^(Options|Filters|Example):$/) {
            part = lines[i]
            if (part == "Example:") {
                text_line(part)
            }
        } else if (part == "Filters:" && lines[i] != "") {
            if (!is_listed[lines[i]]++) {
                filters[++filter_count] = lines[i]
            }
        } else if (part == "Options:" && lines[i] != "") {
            tagged_line(lines[i])
        } else {
            text_line(lines[i])
        }
    }
}

function print_overview(    lines, count, i, words) {
    count = read_help("", lines)
    heading(".SH", "SYNOPSIS")
    print escaped(substr(lines[1], length("Usage: ") + 1))
    heading(".SH", "DESCRIPTION")
    for (i = 2; i <= count; i++) {
        if (lines[i] != "Commands:") {
            text_line(lines[i])
            continue
        }
        while (lines[++i] != "") {
            tagged_line(lines[i])
            split(lines[i], words, " ")
            commands[++command_count] = words[1]
        }
    }
}

BEGIN {
    title("prof", 1, "record where a program spends its time, and show it")
    print_overview()
    heading(".SH", "COMMANDS")
    for (each = 1; each <= command_count; each++) {
        print_command(commands[each])
    }
    heading(".SH", "FILTERS")
    for (each = 1; each <= filter_count; each++) {
        tagged_line(filters[each])
    }
}

{
    print
}
