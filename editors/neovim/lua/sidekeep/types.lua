---@meta
-- The parts of protocol.md that the plugin reads.

---@class sidekeep.Event
---@field event_id string
---@field event_type string
---@field session_id string
---@field sequence integer
---@field timestamp integer
---@field turn_id? string
---@field payload table<string, any>

---@class sidekeep.Refusal
---@field message string
---@field data? { code: string }

---@class sidekeep.Usage
---@field inputTokens integer
---@field outputTokens integer
---@field cost? number

---@class sidekeep.Approval
---@field approvalId string
---@field summary string
---@field access { kind: string, command?: string, server?: string, tool?: string }
---@field diff? string
---@field rule? string

---@class sidekeep.Assist
---@field recap string
---@field suggestion string
---@field forMessageID string

---@class sidekeep.Draft
---@field replyId string
---@field text string
---@field reasoning string

---@class sidekeep.State
---@field title string
---@field status "idle"|"running"|"waiting"|"interrupted"
---@field detail? string
---@field model? string
---@field mode "normal"|"plan"
---@field effort? string
---@field usage sidekeep.Usage
---@field todos? { text: string, status: "pending"|"doing"|"done" }[]
---@field approvals sidekeep.Approval[]
---@field queued { title: string }[]
---@field background? { id: string, command: string }[]
---@field pins? string[]
---@field draft? sidekeep.Draft
---@field assist? sidekeep.Assist
---@field node? { role: string, status: string }

---@class sidekeep.Attachment
---@field kind string
---@field path? string
---@field label? string
---@field url? string
---@field lines? { start: integer, end: integer }
---@field quote? string

---@class sidekeep.Report
---@field summary string
---@field blockers? string[]

---@class sidekeep.Node
---@field nodeId string
---@field parentId string
---@field role string
---@field title string
---@field status string
---@field held? boolean
---@field tokenCap integer
---@field tokensUsed? integer
---@field usage sidekeep.Usage
---@field report? sidekeep.Report
---@field checkpoint? { phase: string }
---@field successor? string
---@field continues? string
---@field grant? string[]
---@field needs? string

---@class sidekeep.Tree
---@field rootId string
---@field nodes sidekeep.Node[]
---@field blocked string[]
---@field usage sidekeep.Usage

---@class sidekeep.FileDiff
---@field path string
---@field status "added"|"modified"|"deleted"
---@field uncertain boolean
---@field diff string
---@field before? string
---@field after? string
