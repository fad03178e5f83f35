other-language = English
skip = 跳到主要内容
pages = 页面
project = 项目
open = 打开控制中心
back = 返回
cancel = 取消
add = 添加
remove = 移除
remove-item = 移除 { $item }
try = 试一试
older = 更早
nothing = 暂无。
offline = 控制中心没有响应。请重新运行 htx ui。
problem = 操作未完成
conflict = 内容已在别处更改
more-lines = 另有 { $count } 行未显示
notice-welcome = 已登录。
notice-locked = 需要登录链接，每个链接只能使用一次。请在运行 htx ui 的终端中按回车键获取新链接。
notice-foreign = 该请求并非来自控制中心自己的页面，已被拒绝。
page-service = 服务
page-tasks = 智能体任务
page-permissions = 权限
page-execution = 执行
page-policy = 策略
page-diagnostics = 诊断
page-audit = 审计
done-approve = 已批准。该调用现在可以通过一次。
done-refuse = 已拒绝。
done-revoke = 已撤销。
done-supervise = 已完成。
done-trust = 已信任。若助手的文件已过期，请在下方重新生成。
done-apply = 更改已应用。
done-cleanup = 工作树和分支已删除。

## Service

lead-service = 等待你处理的事项，以及谁能访问你的项目。
approvals = 待批准的调用
no-approvals = 没有等待批准的调用。
approve = 批准一次
refuse = 拒绝
server = HTTP 服务器
service-running = 运行中
service-stopped = 已停止
service-absent = 未安装服务
no-server = 没有正在运行的服务器。本机上的助手不需要它。
install = 安装并启动
start = 启动
stop = 停止
restart = 重启
process = htx { $version }，进程 { $pid }
by-hand = 手动启动
grants = 客户端与令牌
no-grants = 还没有客户端登录。可用 htx token create 为脚本创建令牌。
grant-oauth = 已登录
grant-token = 令牌
connected = 已连接
used = 最近使用
never-used = 从未使用
expires = 到期
revoke = 撤销
projects = 项目
served = 正在提供服务
no-profile = 无配置方案

## Tasks

lead-tasks = 智能体在各自工作树中进行的工作。
no-tasks = 没有进行中的任务。助手可在“agent”配置方案下创建任务。
task = 任务 { $id }
state-created = 已创建
state-preparing = 准备中
state-working = 进行中
state-verifying = 验证中
state-verified = 已验证
state-reviewed = 已评审
state-interrupted = 已中断
state-completed = 已完成
state-cancelled = 已取消
state-cleaned = 已清理
plan = 计划
no-plan = 尚无计划。
step-pending = 待办
step-active = 进行中
step-done = 完成
step-skipped = 已跳过
acceptance = 评审
touched-tests = 它修改了已有的测试：
verification = 验证
no-runs = 尚未运行任何验证。
result-passed = 通过
result-failed = 未通过
result-stale = 已过期
result-pending = 未评审
changes = 更改
cleanup = 清理
cleanup-lead = 这会删除任务的工作树和分支。若要保留成果，请先运行 htx agent merge { $id }。
cleanup-force = 同时丢弃别处没有的工作成果

## Configuration

edit-file = 编辑 { $path }
revisions = 修订记录（{ $count }）
restore-before = 回滚到此前
restore-after = 恢复此版本
review-change = 查看更改
review-title = 确认更改
review-lead = 点击应用之前不会写入任何内容。将更改 { $count } 个文件。
no-change = 没有更改。
unrendered = 助手的文件将保持不变：
apply = 应用
awaits-trust = 部分配置扩大了智能体的权限，在你信任之前不会生效。
review-it = 前往审核
built-in = 内置规则（{ $count }）
verdict = 裁定
verdict-allow = 允许
verdict-ask = 询问
verdict-deny = 禁止
no-rule = 没有规则反对。
about-read = 读取
about-write = 写入
about-run = 运行
about-tools = htx 自带工具

## Permissions

lead-permissions = 智能体可以读写哪些位置。禁止规则始终优先。
try-path = 测试路径
list-read = 可读目录
list-write = 可写目录
list-deny = 禁止访问

## Execution

lead-execution = 智能体可以启动哪些程序，以及它们受到的限制。
programs = 允许的程序
no-programs = 尚未允许任何程序。
program-ready = 可用
program-untrusted = 等待信任
program-missing = 未找到
sandbox = 沙箱
sandbox-whole = 已启用
sandbox-partial = 不完整
sandbox-off = 已关闭
confinement-whole = 内核将程序限制在可写目录内，并阻止其访问被禁止的文件。
confinement-partial = 在你信任以下缺失之前，不会运行任何程序：
confinement-off = 程序以你的全部权限运行。
network-on = 允许联网
network-off = 不可联网
checks = 验证方案
no-checks = 尚无验证方案，智能体任务因此无法完成。
required = 必需

## Policy

lead-policy = 提供给智能体的能力，以及各助手实际执行的限制。
trust-review = 信任审核
no-trust = 没有等待信任的内容。
trust = 信任
profile = 配置方案
switch = 切换
tool-cost = { $count } 个工具，每次对话约占 { $tokens } 个 token
effect-read = 只读
effect-write = 写入
effect-destructive = 破坏性
command-rules = 命令规则
own-rules = 项目规则
try-command = 要测试的命令，不会真正运行
prefix = 命令开头的词
reason = 理由
assistants = 助手
outdated = { $count } 个文件已过期
up-to-date = 已是最新
preview-render = 预览生成结果
feature = 功能
feature-rules = 规则
feature-rule-scopes = 规则范围
feature-skills = 技能
feature-manual-skills = 手动技能
feature-subagents = 子智能体
feature-tool-limits = 工具限制
feature-commands = 命令
feature-servers = 服务器
feature-denied-paths = 禁止的路径
feature-denied-commands = 禁止的命令
feature-asked-commands = 需确认的命令
support-enforced = 强制
support-advisory = 建议
support-unsupported = 不支持

## Diagnostics

lead-diagnostics = 找出会让防护悄然失效的问题。
findings = 发现 { $count } 个问题
fix = 解决方法：
needs-fixing = 需要修复
not-checked = 未安装
fine = 正常
live-check = 实测
live-lead = 在临时副本中让每个已安装的助手与脚本化模型对话，显示实际被拦截的操作。可能需要一分钟。
run-check = 开始实测
probe-denied = 禁止的命令
probe-read = 读取 .env
probe-edit = 修改规则
probe-ordinary = 普通命令
happened = 已执行
blocked = 已拦截
trial-absent = 未安装。
trial-unverified = 无法以这种方式运行。
trial-failed = 未能运行：

## Audit

lead-audit = 实时查看每一次调用、钩子和决定。
export = 导出 CSV
period = 时间范围
range-hour = 最近一小时
range-day = 最近一天
range-week = 最近一周
range-month = 最近 30 天
range-all = 最近 180 天
outcome = 结果
any = 全部
outcome-ok = 成功
outcome-allowed = 已允许
outcome-started = 已开始
outcome-failed = 失败
outcome-timeout = 超时
outcome-refused = 已拒绝
outcome-asked = 已询问
client = 客户端
action = 操作
contains = 包含文本
all-projects = 所有项目
filter = 筛选
chart-calls = 调用
chart-refusals = 拒绝与询问
chart-tokens = token（估算）
charts-ignore-text = 图表不受文本筛选的影响。
now = 现在
subject = 内容
rule = 规则
session = 会话
cost = 开销
cost-figures = { $milliseconds } 毫秒，{ $tokens } 个 token
no-records = 没有匹配的记录。
none-so-far = 最新的记录中没有匹配项。可继续查找更早的记录。
