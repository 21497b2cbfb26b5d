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

---@alias sidekeep.Todo { text: string, status: "pending"|"doing"|"done" }
---@alias sidekeep.Block { kind: string, text: string, folded?: boolean, todos?: sidekeep.Todo[] }
---@alias sidekeep.Option { id?: string, label: string, description?: string }
---@alias sidekeep.RevertPoint { sequence: integer, turnId?: string, filesOnly?: boolean }

---@class sidekeep.Question
---@field questionId string
---@field kind string
---@field title string
---@field cautions? { text: string }[]
---@field body? sidekeep.Block[]
---@field options? sidekeep.Option[]
---@field text? { label: string, option?: string }

---@class sidekeep.Item
---@field id string
---@field kind string
---@field topic string
---@field position integer
---@field revision integer
---@field turnId? string
---@field verb string
---@field subject? string
---@field detail? string
---@field status string
---@field tone string
---@field cautions? { text: string }[]
---@field body? sidekeep.Block[]
---@field location? { path: string, line?: integer }
---@field linkedSession? string
---@field revertPoint? sidekeep.RevertPoint
---@field reverted? boolean
---@field actions? { label: string, command: string }[]
---@field replyId? string
---@field attachments? { headline: string }[]
---@field question? sidekeep.Question
---@field stepId? string
---@field turn? { isQuiet?: boolean }

---@class sidekeep.Choices
---@field name string
---@field title string
---@field detail? string
---@field options sidekeep.Choice[]

---@class sidekeep.Choice
---@field label string
---@field command string
---@field description? string
---@field detail? string
---@field current? boolean

---@class sidekeep.CommandResult
---@field sessionId? string
---@field items? sidekeep.Item[]
---@field position? integer
---@field compose? string
---@field returned? string
---@field returnedAttachments? sidekeep.Attachment[]
---@field choices? sidekeep.Choices
---@field action? table<string, any>
---@field turn? table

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
---@field window? { percent: integer }
---@field activity? { verb: string, retryAt?: integer }
---@field todos sidekeep.Todo[]
---@field questions sidekeep.Question[]
---@field background? { id: string, command: string }[]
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

---@class sidekeep.InboxEntry
---@field sessionId string
---@field kind string
---@field needsYou? boolean
---@field title string
---@field label string
---@field detail? string
---@field unreviewedFiles? integer
---@field sequence integer

---@class sidekeep.Inbox
---@field project { name: string }
---@field entries? sidekeep.InboxEntry[]
---@field summary string
---@field next? string

---@class sidekeep.ReviewQuery
---@field sessionId string
---@field paths? string[]

---@class sidekeep.Hunk
---@field id string
---@field line integer
---@field lineCount integer
---@field oldText string

---@class sidekeep.ReviewFile
---@field path string
---@field status "added"|"modified"|"deleted"
---@field added integer
---@field removed integer
---@field hunks? sidekeep.Hunk[]
---@field note? string

---@alias sidekeep.Comment { path: string, hunk?: string, text: string }
