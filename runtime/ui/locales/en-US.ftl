other-language = 简体中文
skip = Skip to the content
pages = Pages
project = Project
open = Open the Control Center
back = Back
cancel = Cancel
add = Add
remove = Remove
remove-item = Remove { $item }
try = Try
older = Older
nothing = None yet.
offline = The Control Center does not answer. Run htx ui again.
problem = That was not done
conflict = Something changed meanwhile
more-lines = Lines not shown: { $count }
notice-welcome = You are signed in.
notice-locked = This needs a login link, and each link works once. Press Enter where htx ui runs to get a new one.
notice-foreign = This request did not come from the Control Center’s own pages, so it was refused.
page-service = Service
page-tasks = Agent Tasks
page-permissions = Permissions
page-execution = Execution
page-policy = Policy
page-diagnostics = Diagnostics
page-audit = Audit
done-approve = Approved. That exact call can now pass once.
done-refuse = Refused.
done-revoke = Revoked.
done-supervise = Done.
done-trust = Trusted. If the assistants’ files are out of date, render them below.
done-apply = The change is applied.
done-cleanup = The worktree and the branch are removed.

## Service

lead-service = What waits for you, and who can reach your projects.
approvals = Pending approvals
no-approvals = No call waits for you.
approve = Approve once
refuse = Refuse
server = HTTP server
service-running = Running
service-stopped = Stopped
service-absent = No service installed
no-server = No server is running. Assistants on this machine need none.
install = Install and start
start = Start
stop = Stop
restart = Restart
process = htx { $version }, process { $pid }
by-hand = started by hand
grants = Clients and tokens
no-grants = No client has signed in. htx token create makes a token for a script.
grant-oauth = Signed in
grant-token = Token
connected = Connected
used = used
never-used = never used
expires = expires
revoke = Revoke
projects = Projects
served = Served
no-profile = No profile

## Tasks

lead-tasks = Work that agents do in worktrees of their own.
no-tasks = No task is open. An assistant starts one under the profile “agent”.
task = Task { $id }
state-created = Created
state-preparing = Preparing
state-working = Working
state-verifying = Verifying
state-verified = Verified
state-reviewed = Reviewed
state-interrupted = Interrupted
state-completed = Completed
state-cancelled = Cancelled
state-cleaned = Cleaned up
plan = Plan
no-plan = There is no plan yet.
step-pending = Pending
step-active = Active
step-done = Done
step-skipped = Skipped
acceptance = Review
touched-tests = It changes existing tests:
verification = Verification
no-runs = Nothing has been run yet.
result-passed = Passed
result-failed = Failed
result-stale = Stale
result-pending = Not reviewed
changes = Changes
cleanup = Clean up
cleanup-lead = This removes the task’s worktree and branch. To keep its work, first run htx agent merge { $id }.
cleanup-force = Also drop work that exists nowhere else

## Configuration

edit-file = Edit { $path }
revisions = Revisions ({ $count })
restore-before = Roll back to before
restore-after = Restore this
review-change = Review the change
review-title = Review the change
review-lead = Nothing is written until you apply it. Files that change: { $count }.
no-change = Nothing changes.
unrendered = The assistants’ files stay as they are:
apply = Apply
awaits-trust = Some configuration widens what agents may do, and is inert until you trust it.
review-it = Review it
built-in = Built-in rules ({ $count })
verdict = Verdict
verdict-allow = Allow
verdict-ask = Ask
verdict-deny = Deny
no-rule = No rule objects.
about-read = Read
about-write = Write
about-run = Run
about-tools = htx’s own tools

## Permissions

lead-permissions = Where agents may read and write. A denial always wins.
try-path = Try a path
list-read = Read roots
list-write = Write roots
list-deny = Denied

## Execution

lead-execution = The programs that agents may start, and what confines them.
programs = Allowed programs
no-programs = No program is allowed.
program-ready = Ready
program-untrusted = Awaits trust
program-missing = Not found
sandbox = Sandbox
sandbox-whole = On
sandbox-partial = Incomplete
sandbox-off = Off
confinement-whole = The kernel keeps programs to the write roots, and away from denied files.
confinement-partial = No program runs until you have trusted what is missing:
confinement-off = Programs run with all your rights.
network-on = Network allowed
network-off = No network
checks = Verification profiles
no-checks = There is none, so no agent task can complete.
required = Required

## Policy

lead-policy = What agents are offered, and what each assistant enforces.
trust-review = Trust review
no-trust = Nothing awaits trust.
trust = Trust this
profile = Profile
switch = Switch
tool-cost = Tools: { $count }, about { $tokens } tokens in each conversation
effect-read = Reads
effect-write = Writes
effect-destructive = Destructive
command-rules = Command rules
own-rules = The project’s rules
try-command = A command to try. It is never run
prefix = The command’s first words
reason = Reason
assistants = Assistants
outdated = Out of date: { $count }
up-to-date = Up to date
preview-render = Preview the render
feature = Feature
feature-rules = Rules
feature-rule-scopes = Rule scopes
feature-skills = Skills
feature-manual-skills = Manual skills
feature-subagents = Subagents
feature-tool-limits = Tool limits
feature-commands = Commands
feature-servers = Servers
feature-denied-paths = Denied paths
feature-denied-commands = Denied commands
feature-asked-commands = Asked commands
support-enforced = Enforced
support-advisory = Advisory
support-unsupported = Unsupported

## Diagnostics

lead-diagnostics = Whatever would switch the guard off without a word.
findings = Problems found: { $count }
fix = Fix:
needs-fixing = Needs fixing
not-checked = Not installed
fine = OK
live-check = Live check
live-lead = It runs each installed assistant against a scripted model, on a scratch copy, and shows what was really blocked. That can take a minute.
run-check = Run it
probe-denied = Denied command
probe-read = Read of .env
probe-edit = Edit of rules
probe-ordinary = Ordinary command
happened = went through
blocked = blocked
trial-absent = Not installed.
trial-unverified = It cannot be run this way.
trial-failed = It did not run:

## Audit

lead-audit = Every call, hook and decision, as it happens.
export = Export CSV
period = Period
range-hour = Last hour
range-day = Last day
range-week = Last week
range-month = Last 30 days
range-all = Last 180 days
outcome = Outcome
any = Any
outcome-ok = OK
outcome-allowed = Allowed
outcome-started = Started
outcome-failed = Failed
outcome-timeout = Timeout
outcome-refused = Refused
outcome-asked = Asked
client = Client
action = Action
contains = Contains
all-projects = All projects
filter = Filter
chart-calls = Calls
chart-refusals = Refusals and questions
chart-tokens = Tokens, estimated
charts-ignore-text = The charts follow every filter but the text.
now = now
subject = Subject
rule = Rule
session = Session
cost = Cost
cost-figures = { $milliseconds } ms, tokens: { $tokens }
no-records = No record matches.
none-so-far = None of the newest records matches. Go on to older ones.
