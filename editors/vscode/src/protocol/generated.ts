// Made from protocol.schema.json by scripts/generate-protocol. Do not edit.

export type SessionId = string;
export type Status = ("idle" | "running") | "waiting" | "interrupted";
/**
 * Milliseconds since the Unix epoch.
 */
export type Timestamp = number;
export type NodeStatus = ("running" | "done" | "failed" | "blocked") | "retired" | "orphaned";
export type HaltKind = ("finished" | "failed") | "asked" | "blocked" | "stopped";
/**
 * An event's place in its session, from 1. Zero is before the first event.
 */
export type Sequence = number;
export type TurnId = string;
export type Mode = "normal" | "plan";
/**
 * How hard a model reasons. The APIs share these names, and a model refuses a level that it lacks.
 */
export type Effort = "low" | "medium" | "high" | "xhigh" | "max";
export type TodoStatus = "pending" | "doing" | "done";
/**
 * A permission has the id of its approval.
 */
export type QuestionId = string;
export type QuestionKind = "text" | "permission" | "choice";
export type CautionKind =
  "other" | "destructive" | "unsandboxed" | "network" | "secret" | "protected" | "outside";
export type BlockKind =
  ("json" | "todos" | "text") | "markdown" | "command" | "output" | "quote" | "error" | "diff";
/**
 * The colour of an item's mark, or of an option.
 */
export type Tone = "good" | "warning" | "bad" | "plain";
export type ApprovalId = string;
/**
 * A tool call. The model's own id where it gave a usable one.
 */
export type CallId = string;
/**
 * What is about to be done.
 */
export type Access =
  | {
      kind: "read";
      path: string;
      place: Place;
    }
  | {
      kind: "write";
      path: string;
      place: Place;
    }
  | {
      kind: "command";
      command: string;
      confinement: Confinement & string;
    }
  | {
      kind: "mcp";
      server: string;
      tool: string;
      arguments: unknown;
    }
  | {
      kind: "branch";
      from: string;
      to: string;
    }
  | {
      kind: "unkept";
      path: string;
      size: number;
    }
  | {
      kind: "credential";
      name: string;
    }
  | {
      kind: "host";
      host: Host;
    }
  | {
      kind: "fetch";
      url: string;
    };
/**
 * Where a path leads, once symbolic links are followed.
 */
export type Place = ("workspace" | "outside") | "protected" | "sandbox";
/**
 * How a command is run.
 */
export type Confinement = "sandboxed" | "networked" | "unsandboxed" | "unavailable";
/**
 * One attempt at a model's reply.
 */
export type ReplyId = string;
export type EventId = string;
export type ItemKind = "question" | "message" | "step" | "turn" | "note";
/**
 * What an item is about, by which a client chooses its icon.
 */
export type Topic =
  | (
      | "prompt"
      | "reply"
      | "read"
      | "search"
      | "change"
      | "command"
      | "todos"
      | "subsession"
      | "compaction"
      | "checkpoint"
      | "revert"
      | "branch"
      | "fork"
      | "pause"
      | "resume"
      | "error"
      | "other"
    )
  | "background"
  | "setting";
/**
 * An item can still change while it is `pending`, `queued`, `waiting` or `running`.
 */
export type ItemStatus =
  | ("running" | "done" | "failed" | "denied" | "interrupted")
  | "pending"
  | "queued"
  | "waiting"
  | "skipped"
  | "unknown";
export type FileStatus = "added" | "modified" | "deleted";
export type AttachmentKind =
  | (
      | "code_comment"
      | "chat_quote"
      | "browser_annotation"
      | "pr_comment"
      | "pr_check"
      | "terminal_selection"
      | "github_issue"
      | "github_pr"
      | "linear_issue"
      | "image"
    )
  | "file_quote"
  | "diagnostics"
  | "unknown";
export type Outcome = ("succeeded" | "failed" | "interrupted") | "waiting";
export type Reason =
  | ("user" | "timeout" | "branch_changed" | "crash" | "repeated_crashes" | "long_absence" | "unknown")
  | "error"
  | "restart"
  | "no_model"
  | "copied"
  | "verified"
  | "unverified"
  | "tree";
export type Finish = "stop" | "length" | "filtered" | "call_lost";
/**
 * The stable name in an error's `data.code` or a `SystemError`'s `error_code`.
 */
export type ErrorCode =
  | (
      | "PARSE_ERROR"
      | "INVALID_REQUEST"
      | "METHOD_NOT_FOUND"
      | "INVALID_PARAMS"
      | "FRAME_TOO_LARGE"
      | "NOT_INITIALIZED"
      | "REQUEST_CANCELLED"
      | "LIMIT_EXCEEDED"
      | "SESSION_NOT_FOUND"
      | "TURN_NOT_FOUND"
      | "APPROVAL_NOT_FOUND"
      | "NOTHING_TO_RESUME"
      | "EVENT_NOT_FOUND"
      | "PIN_NOT_FOUND"
      | "COMMAND_NOT_FOUND"
      | "EXPORT_FAILED"
      | "IMPORT_INVALID"
      | "BRIEF_INVALID"
      | "ROLE_UNKNOWN"
      | "ROLE_UNSAFE"
      | "DEPTH_EXCEEDED"
      | "TOOL_FILTER_VIOLATION"
      | "SCOPE_OVERLAP"
      | "SCOPE_VIOLATION"
      | "BUDGET_EXCEEDED"
      | "CONCURRENCY_EXCEEDED"
      | "REPORT_TOO_LARGE"
      | "REPORT_INVALID"
      | "VERIFY_MISSING"
      | "NODE_NOT_FOUND"
      | "NODE_CLOSED"
      | "CHILDREN_LIVE"
      | "CONFIG_INVALID"
      | "NO_MODEL"
      | "KEY_MISSING"
      | "SERVICE_STOPPED"
      | "SERVICE_UNAVAILABLE"
      | "JOURNAL_WRITE_FAILED"
      | "JOURNAL_UNREADABLE"
      | "CONTEXT_OVERFLOW"
      | "REPLY_INCOMPLETE"
      | "STEP_LIMIT"
      | "SPENDING_LIMIT"
      | "LOOP_DETECTED"
    )
  | "SESSION_BUSY"
  | "NO_REPLY"
  | "CHECKPOINT_UNUSABLE"
  | "UNDO_UNAVAILABLE"
  | "VERSION_UNAVAILABLE"
  | "NOT_SUCCEEDABLE"
  | "ASSIST_UNAVAILABLE"
  | "MCP_UNAVAILABLE"
  | "MODEL_AUTH"
  | "MODEL_REJECTED"
  | "MODEL_UNREACHABLE"
  | "MODEL_UNAVAILABLE"
  | "IMAGES_REJECTED"
  | "VERIFY_FAILED"
  | "UNKNOWN";
/**
 * Of several causes, the one that comes first here is named.
 */
export type MissCause =
  ("model" | "tools" | "compaction" | "revert") | "instructions" | "parameters" | "idle" | "provider";
export type Delivery = "steer" | "queue";
/**
 * What a turn does with a call that needs approval.
 */
export type OnApproval = "wait" | "allow" | "deny";
/**
 * What a person can answer.
 */
export type Decision = ("once" | "always" | "deny") | "session" | "edits";
export type SnapshotId = string;
/**
 * Why a checkpoint was taken. Only those taken on request are never pruned.
 */
export type Trigger = ("request" | "interval" | "events" | "unload" | "unknown") | "repair";
/**
 * Names content by its hash.
 */
export type Digest = string;
/**
 * From the most urgent to the least.
 */
export type InboxKind = ("question" | "blocked" | "stopped" | "finished" | "running") | "review";
/**
 * One of Sidekeep's own interfaces. It decides which commands are offered, and whether they ask in dialogs.
 */
export type Front = "terminal" | "lsp" | "acp" | "vscode" | "neovim";
/**
 * What only a front can carry out.
 */
export type FrontAction =
  | {
      kind: "send";
      text?: string | null;
      delivery?: Delivery | null;
    }
  | {
      kind: "answer";
      questionId: QuestionId;
      option?: string | null;
      text?: string | null;
    }
  | {
      kind: "new_session";
    }
  | {
      kind: "attach_image";
      path: string;
    }
  | {
      kind: "drop_attachments";
    }
  | {
      kind: "show_diff";
      turnId?: TurnId | null;
    }
  | {
      kind: "show_events";
      filter?: string | null;
    }
  | {
      kind: "show_tree";
    }
  | {
      kind: "show_review";
      sessionId: SessionId;
    }
  | {
      kind: "show_transcript";
      sessionId: SessionId;
    }
  | {
      kind: "show_text";
      name: string;
      text: string;
    }
  | {
      kind: "show_help";
      text: string;
    }
  | {
      kind: "choose_folder";
      name?: string | null;
    }
  | {
      kind: "quit";
    };
export type TrustStatus = ("not_given" | "given") | "not_needed" | "outdated";
export type Grant = string | string[];
export type ReportKind = "progress" | "final";
export type ReportOutcome = "done" | "failed" | "blocked";
export type DeltaKind = "text" | "reasoning";
export type SessionEvent =
  | {
      state: "created";
      title?: string | null;
      model?: string | null;
    }
  | {
      state: "attached";
      client: string;
    }
  | {
      state: "detached";
      client: string;
    }
  | {
      state: "turn_started";
      branch?: string | null;
    }
  | {
      state: "branch_changed";
      branch?: string | null;
    }
  | {
      state: "interrupting";
      reason: Reason;
    }
  | {
      state: "suspended";
    }
  | {
      state: "paused";
      reason: Reason;
      message: string;
    }
  | {
      state: "resumed";
      reason: Reason;
    }
  | {
      state: "awaiting";
    }
  | {
      state: "delayed";
      model: string;
      error_code: ErrorCode;
      message: string;
      /**
       * The number of the wait since the model last answered, from 1.
       */
      attempt: number;
      retry_at: Timestamp;
      /**
       * The server failed without saying why, so the request may be to blame.
       */
      is_unexplained?: boolean;
    }
  | {
      state: "node_delayed";
      node_id: SessionId;
      model: string;
      message: string;
      retry_at: Timestamp;
    }
  | {
      state: "retrying";
    }
  | {
      state: "refused";
      message: string;
      trial?: Repair[];
    }
  | {
      state: "size_suspected";
    }
  | {
      state: "repaired";
      model: string;
      /**
       * What the provider had said.
       */
      message: string;
      repairs: Repair[];
    }
  | {
      state: "model_chosen";
      model: string;
    }
  | {
      state: "window_learned";
      model: string;
      tokens: number;
      source: WindowSource;
    }
  | {
      state: "effort_chosen";
      effort?: Effort | null;
    }
  | {
      state: "verify_chosen";
      command?: string | null;
    }
  | {
      state: "mode_chosen";
      mode: Mode;
    }
  | {
      state: "background_started";
      id: string;
      command: string;
    }
  | {
      state: "background_changed";
      id: string;
      batch: number;
      /**
       * The changes were made before this event, though they are told after it.
       */
      before?: Sequence | null;
      changes: Changes;
    }
  | {
      state: "background_ended";
      id: string;
      /**
       * How it ended.
       */
      message: string;
    }
  | {
      state: "host_allowed";
      id: string;
      host: Host;
    }
  | {
      state: "host_refused";
      id: string;
      host: Host;
      message: string;
      /**
       * Only a person could have allowed it, so the child whose command it is ends blocked.
       */
      is_blocked?: boolean;
    }
  | {
      state: "silent";
    }
  | {
      state: "blocking";
      blocker: string;
      /**
       * The grant that would have let it go on.
       */
      needs?: string | null;
    }
  | {
      state: "closed";
      status: NodeStatus;
    }
  | (Ending & {
      state: "closing";
    })
  | (Ending & {
      state: "turn_ended";
    })
  | {
      state: "renamed";
      title: string;
    }
  | {
      state: "archived";
    }
  | {
      state: "unarchived";
    }
  | {
      state: "forked";
      from: SessionId;
      at: Sequence;
      /**
       * The fork's own title, which tells it from its original.
       */
      title?: string | null;
    }
  | {
      state: "imported";
    }
  | {
      state: "unknown";
    };
/**
 * A change to a request that was refused. None of them changes the conversation.
 */
export type Repair =
  | {
      kind: "images";
      digests: Digest[];
    }
  | {
      kind: "role_order";
    }
  | {
      kind: "quirk";
      quirk: Quirk;
    }
  | {
      kind: "tools";
      names: string[];
    }
  | {
      kind: "extras";
    }
  | {
      kind: "unknown";
    };
/**
 * One way in which a model or its provider needs a request to differ from the plainest one.
 */
export type Quirk =
  | "unknown"
  | "adaptive_thinking"
  | "eager_tool_input"
  | "cache_control"
  | "own_reasoning_only"
  | "reasoning_content"
  | "signed_calls"
  | "short_call_ids"
  | "reply_after_results"
  | "reply_between_prompts"
  | "plain_property_names"
  | "no_stream_options"
  | "text_tools"
  | "no_images"
  | "abridged";
/**
 * Who says how large a model's window is.
 */
export type WindowSource = ("settings" | "catalogue" | "server") | "refusal" | "count" | "guess";
/**
 * The parts of a workspace that undo tells apart.
 */
export type Area = "source" | "ignored" | "git";
export type EntryKind = ("file" | "link" | "folder") | "pipe";
export type Origin = ("person" | "service") | "brief" | "report";
/**
 * From the loosest to the strictest.
 */
export type Policy = ("allow" | "ask" | "deny") | "auto";
/**
 * A provider's wire format.
 */
export type Api = "openai-chat" | "openai-responses" | "anthropic";
export type CutReason = "interrupted" | "failed" | "restart";
/**
 * How a question was closed.
 */
export type Answer = ("once" | "session" | "always" | "deny") | "edits" | "withdrawn";
export type QuestionOutcome = ("answered" | "expired") | "unattended" | "superseded" | "withdrawn";
export type ToolStatus = ("ok" | "error" | "denied" | "interrupted" | "not_started") | "unknown";
export type CompactionCause = "request" | "usage" | "estimate" | "overflow";

/**
 * This release's messages, as protocol.md explains them. On the wire, the names of methods and notifications begin with `sidekeep/`. Later releases add fields and values.
 */
export interface Protocol {
  methods: {
    hello: {
      params: Hello;
      result: Greeting;
    };
    createSession: {
      params: CreateSession;
      result: Created;
    };
    sessions: {
      params: Sessions;
      result: SessionList;
    };
    state: {
      params: State;
      result: StateAt;
    };
    events: {
      params: Events;
      result: EventPage;
    };
    transcript: {
      params: Transcript;
      result: TranscriptPage;
    };
    revertPoints: {
      params: RevertPoints;
      result: RevertPointList;
    };
    usage: {
      params: GetUsage;
      result: UsageReport;
    };
    attach: {
      params: Attach;
      result: Attached;
    };
    detach: {
      params: Detach;
      result: null;
    };
    wait: {
      params: Wait;
      result: Waited;
    };
    prompt: {
      params: Prompt;
      result: Accepted;
    };
    resume: {
      params: Resume;
      result: Accepted;
    };
    interrupt: {
      params: Interrupt;
      result: null;
    };
    stopCommand: {
      params: StopCommand;
      result: null;
    };
    openPort: {
      params: OpenPort;
      result: OpenedPorts;
    };
    approve: {
      params: Approve;
      result: null;
    };
    answer: {
      params: AnswerQuestion;
      result: null;
    };
    compact: {
      params: Compact;
      result: Accepted;
    };
    pin: {
      params: Pin;
      result: null;
    };
    unpin: {
      params: Unpin;
      result: null;
    };
    why: {
      params: Why;
      result: EventPage;
    };
    context: {
      params: Context;
      result: ContextAt;
    };
    createCheckpoint: {
      params: CreateCheckpoint;
      result: CheckpointCreated;
    };
    checkpoints: {
      params: Checkpoints;
      result: CheckpointList;
    };
    fork: {
      params: Fork;
      result: Created;
    };
    diff: {
      params: Diff;
      result: DiffPage;
    };
    fileVersion: {
      params: FileVersion;
      result: FileText;
    };
    revert: {
      params: Revert;
      result: Restoration;
    };
    revertHunk: {
      params: RevertHunk;
      result: Restoration;
    };
    review: {
      params: GetReview;
      result: ReviewPage;
    };
    keep: {
      params: Keep;
      result: null;
    };
    reject: {
      params: Reject;
      result: Restoration;
    };
    comment: {
      params: Comment;
      result: Accepted;
    };
    inbox: {
      params: GetInbox;
      result: Inbox;
    };
    watch: {
      params: Watch;
      result: Inbox;
    };
    markSeen: {
      params: MarkSeen;
      result: null;
    };
    saveDraft: {
      params: SaveDraft;
      result: null;
    };
    readDraft: {
      params: ReadDraft;
      result: PromptDraft;
    };
    search: {
      params: Search;
      result: SearchPage;
    };
    renameSession: {
      params: RenameSession;
      result: null;
    };
    archiveSession: {
      params: ArchiveSession;
      result: null;
    };
    deleteSession: {
      params: DeleteSession;
      result: null;
    };
    exportSession: {
      params: ExportSession;
      result: Exported;
    };
    importSession: {
      params: ImportSession;
      result: Created;
    };
    setModel: {
      params: SetModel;
      result: null;
    };
    setMode: {
      params: SetMode;
      result: null;
    };
    setVerify: {
      params: SetVerify;
      result: null;
    };
    setMcpServers: {
      params: SetMcpServers;
      result: null;
    };
    models: {
      params: Models;
      result: ModelList;
    };
    commands: {
      params: Commands;
      result: CommandList;
    };
    runCommand: {
      params: RunCommand;
      result: CommandResult;
    };
    trust: {
      params: Trust;
      result: TrustState;
    };
    getAssist: {
      params: GetAssist;
      result: Assist | null;
    };
    generateAssist: {
      params: GenerateAssist;
      result: Assist;
    };
    dismissSuggestion: {
      params: DismissSuggestion;
      result: null;
    };
    spawn: {
      params: Spawn;
      result: Spawned;
    };
    succeed: {
      params: Succeed;
      result: Spawned;
    };
    tree: {
      params: Tree;
      result: TreeView;
    };
    handover: {
      params: Handover;
      result: HandoverNote;
    };
  };
  notifications: {
    event: Event;
    items: Items;
    delta: Delta;
    output: LiveOutput;
    inbox: Inbox;
    reviewChanged: ReviewChanged;
    assist: Assist;
    treeChanged: TreeChanged;
    notice: Notice;
    stopping: Stopping;
  };
  payloads: {
    SessionEvent: SessionEvent;
    UserInput: UserInput;
    InputDelivered: InputDelivered;
    RulesChanged: Rules;
    ContextEpoch: ContextEpoch;
    InstructionsChanged: InstructionsChanged;
    SituationChanged: Situation;
    ModelReply: ModelReply;
    ReplyCut: ReplyCut;
    AgentAction: AgentAction;
    ApprovalRequested: ApprovalRequested;
    ApprovalResolved: ApprovalResolved;
    QuestionAsked: QuestionAsked;
    QuestionAnswered: QuestionAnswered;
    ToolStarted: ToolStarted;
    ToolResult: ToolResult;
    SystemError: SystemError;
    PinsChanged: PinsChanged;
    CompactionRequested: CompactionRequested;
    Compacted: Compacted;
    Checkpoint: Checkpoint;
    FilesChanged: FilesChanged;
    Reverted: Reverted;
    FilesRestored: FilesRestored;
    Kept: Kept;
    TodosChanged: TodosChanged;
    AssistGenerated: AssistGenerated;
    SuggestionDismissed: SuggestionDismissed;
    NodeSpawned: NodeSpawned;
    NodeReported: NodeReported;
    NodeCheckpointed: NodeCheckpointed;
    NodeClosed: NodeClosed;
    Briefed: Briefed;
    SubsessionCheckpoint: SubsessionCheckpoint;
  };
}
export interface Hello {}
export interface Greeting {
  version: string;
  protocolVersion: number;
  capabilities: Capabilities;
}
export interface Capabilities {
  methods: string[];
  eventTypes: string[];
}
export interface CreateSession {
  title?: string | null;
  model?: string | null;
}
export interface Created {
  sessionId: SessionId;
}
export interface Sessions {
  includeArchived?: boolean | null;
  includeSubsessions?: boolean | null;
}
export interface SessionList {
  /**
   * The most recently updated comes first.
   */
  sessions: SessionSummary[];
}
export interface SessionSummary {
  sessionId: SessionId;
  title: string;
  status: Status;
  /**
   * One line on why it waits, was interrupted or failed.
   */
  detail?: string | null;
  /**
   * While it waits for its model, when it asks again.
   */
  retryAt?: Timestamp | null;
  model?: string | null;
  archived?: boolean;
  /**
   * While it is fresh.
   */
  recap?: string | null;
  background?: BackgroundCommand[];
  /**
   * For a subsession.
   */
  node?: NodeSummary | null;
  /**
   * How the last turn came to a halt, unless the person halted it.
   */
  halt?: Halt | null;
  /**
   * The last event that changed files, or reviewed such a change.
   */
  changedAt?: Sequence | null;
  sequence: Sequence;
  createdAt: Timestamp;
  /**
   * Only what happens to the conversation counts.
   */
  updatedAt: Timestamp;
}
/**
 * A command that runs on after its call.
 */
export interface BackgroundCommand {
  id: string;
  command: string;
}
/**
 * A subsession's place in its tree.
 */
export interface NodeSummary {
  rootId: SessionId;
  parentId: SessionId;
  role: string;
  status: NodeStatus;
  /**
   * It is running, but stands still until its root or the service goes on.
   */
  held?: boolean;
  /**
   * What counts against its cap. Absent unless the provider counted it.
   */
  tokensUsed?: number | null;
  usage: TokenTotals;
}
/**
 * Sums of what providers reported.
 */
export interface TokenTotals {
  inputTokens: number;
  outputTokens: number;
  cachedTokens: number;
  /**
   * In US dollars, for the replies whose price was known.
   */
  cost?: number | null;
}
/**
 * Something that a person who was away should hear of.
 */
export interface Halt {
  kind: HaltKind;
  sequence: Sequence;
}
export interface State {
  sessionId: SessionId;
  atSequence?: Sequence | null;
}
export interface StateAt {
  sequence: Sequence;
  state: SessionState;
  /**
   * Checkpoints that could not be used. The state is whole all the same.
   */
  warnings?: string[];
}
export interface SessionState {
  title: string;
  status: Status;
  detail?: string | null;
  model: string | null;
  /**
   * The open turn.
   */
  turnId: TurnId | null;
  /**
   * What the open turn is doing, unless it stands still until a person acts.
   */
  activity?: Activity | null;
  mode: Mode;
  effort?: Effort | null;
  /**
   * With that of its closed subsessions.
   */
  usage: TokenTotals;
  /**
   * The same, for the open turn or else the last.
   */
  turnUsage: TokenTotals;
  /**
   * How full the model's window is. It is not known between a compaction or a revert and the next reply.
   */
  window?: WindowUse | null;
  /**
   * The command that must pass before a turn can succeed.
   */
  verify?: string | null;
  todos: Todo[];
  background: BackgroundCommand[];
  /**
   * The questions that are open, permissions included.
   */
  questions: Question[];
  approvals: Approval[];
  queued: QueuedPrompt[];
  pins: string[];
  draft: Draft | null;
  /**
   * While it is fresh.
   */
  assist: Assist | null;
  /**
   * For a subsession.
   */
  node?: NodeSummary | null;
}
export interface Activity {
  /**
   * A word or two for a spinner, such as "Thinking".
   */
  verb: string;
  /**
   * When the turn started.
   */
  startedAt: Timestamp;
  /**
   * While the turn waits for its model, when it asks again.
   */
  retryAt?: Timestamp | null;
}
/**
 * `used` and `size` are tokens.
 */
export interface WindowUse {
  /**
   * The last request and its reply, as the provider counted them or else as we estimate.
   */
  used: number;
  size: number;
  /**
   * From 0 to 100.
   */
  percent: number;
}
export interface Todo {
  text: string;
  status: TodoStatus;
}
export interface Question {
  questionId: QuestionId;
  kind: QuestionKind;
  /**
   * The question itself, with its question mark.
   */
  title: string;
  cautions?: Caution[];
  /**
   * All that an answer would agree to. A client shows it whole, with nothing cut or hidden.
   */
  body?: Block[];
  options?: QuestionOption[];
  /**
   * The question takes words of the person's own.
   */
  text?: TextAnswer | null;
  /**
   * If nobody has answered by then, the agent goes on without an answer.
   */
  expiresAt?: Timestamp | null;
}
/**
 * Something that a person should know about a call before it is made.
 */
export interface Caution {
  kind: CautionKind;
  /**
   * A whole sentence, such as "It runs outside the sandbox."
   */
  text: string;
}
/**
 * A piece of an item's body. Every kind has a `text`, so a kind that a client does not know is drawn as text.
 */
export interface Block {
  kind: BlockKind;
  text: string;
  /**
   * The block is shown only to a person who opens the item.
   */
  folded?: boolean;
  /**
   * The file that a diff is of.
   */
  path?: string | null;
  /**
   * The diff creates its file.
   */
  isNew?: boolean;
  todos?: Todo[];
}
export interface QuestionOption {
  id: string;
  label: string;
  /**
   * What choosing it does, where the label does not say all. A client shows it before the choice is made.
   */
  description?: string | null;
  tone: Tone;
}
export interface TextAnswer {
  /**
   * What to write, such as "Say what to do instead".
   */
  label: string;
  /**
   * The option that the words go with, as a reason goes with `deny`. Without one they answer by themselves.
   */
  option?: string | null;
}
export interface Approval {
  approvalId: ApprovalId;
  callId?: CallId | null;
  summary: string;
  access: Access;
  diff?: string | null;
  /**
   * The rules that `always` would save, for people.
   */
  rule?: string | null;
}
export interface Host {
  /**
   * A name in lower case, or an address. An IPv6 address is in brackets.
   */
  name: string;
  port: number;
  /**
   * Present if the name leads to this machine or to a private network. The connection goes to this address.
   */
  address?: string | null;
  /**
   * Whether the proxy is to add the user's login for this registry to what the command fetches from it.
   */
  with_login?: boolean;
  /**
   * Whether that login goes only to the registry's own paths and to the files that it lists, and not to all of the host.
   */
  packages_only?: boolean;
  /**
   * The name of that login in the user's settings, if only the project's settings tie it to this host.
   */
  login_name?: string | null;
}
export interface QueuedPrompt {
  turnId: TurnId;
  /**
   * The start of its first line.
   */
  title: string;
}
/**
 * The reply that is arriving.
 */
export interface Draft {
  replyId: ReplyId;
  text: string;
  reasoning: string;
}
/**
 * A recap and a suggested next message. Either may be empty.
 */
export interface Assist {
  sessionId: SessionId;
  recap: string;
  suggestion: string;
  /**
   * The answer's event.
   */
  forMessageID: EventId;
  generatedAt: Timestamp;
}
export interface Events {
  sessionId: SessionId;
  afterSequence?: Sequence | null;
  beforeSequence?: Sequence | null;
  types?: string[] | null;
  /**
   * Inclusive.
   */
  since?: Timestamp | null;
  /**
   * Exclusive.
   */
  until?: Timestamp | null;
  /**
   * Text that some value in the payload holds, in any case.
   */
  grep?: string | null;
  newestFirst?: boolean | null;
  limit?: number | null;
  /**
   * Asks for a line in words for each event.
   */
  gists?: boolean | null;
}
export interface EventPage {
  events: Event[];
  hasMore: boolean;
  /**
   * One for each event, if they were asked for.
   */
  gists?: Gist[];
}
/**
 * An event as it is stored and sent. The payload stays unparsed, so whatever a later release added
 * passes through whole.
 */
export interface Event {
  event_id: EventId;
  event_type: string;
  session_id: SessionId;
  sequence: Sequence;
  timestamp: Timestamp;
  source_event_id: EventId | null;
  turn_id: TurnId | null;
  schema_version: number;
  payload: unknown;
}
/**
 * What an event says, in one line.
 */
export interface Gist {
  text: string;
  /**
   * An event that only keeps the books has none.
   */
  tone?: Tone | null;
}
/**
 * Asks for the last items of a session, or for those before a page that the client has.
 */
export interface Transcript {
  sessionId: SessionId;
  /**
   * The `position` of the first item of the page after this one.
   */
  beforePosition?: Sequence | null;
  /**
   * The items are given as they stood at this event. The default is the last event.
   */
  atSequence?: Sequence | null;
  limit?: number | null;
}
export interface TranscriptPage {
  /**
   * The items are in the order of their positions.
   */
  items: Item[];
  /**
   * There are earlier items.
   */
  hasMore: boolean;
  /**
   * The items are as they stood at this event.
   */
  sequence: Sequence;
}
/**
 * One entry of a transcript. Its headline is `verb`, `subject` and `detail`, in that order.
 */
export interface Item {
  /**
   * The event that began the item. A later form of the item has the same id.
   */
  id: EventId;
  kind: ItemKind;
  topic: Topic;
  /**
   * Items are drawn in this order. A waiting prompt moves to where the model first saw it.
   */
  position: Sequence;
  /**
   * The last event that changed the item.
   */
  revision: Sequence;
  time: Timestamp;
  turnId?: TurnId | null;
  /**
   * What is done, such as "Edit". A prompt and a reply have an empty one.
   */
  verb: string;
  /**
   * What it is done to, such as a path or a whole command.
   */
  subject?: string;
  /**
   * A few words on how it went, such as "+3 -1" or "exit 1".
   */
  detail?: string;
  status: ItemStatus;
  tone: Tone;
  cautions?: Caution[];
  body?: Block[];
  /**
   * The files that a step, a turn or a revert changed. A long list is cut, and `moreFiles` counts the rest.
   */
  files?: ChangedFile[];
  moreFiles?: number;
  /**
   * The place that an editor can open for the item.
   */
  location?: Location | null;
  /**
   * Another session that the item is about: a subsession, or the one that this was forked from.
   */
  linkedSession?: SessionId | null;
  revertPoint?: RevertPoint | null;
  /**
   * A revert has taken the item out of the conversation.
   */
  reverted?: boolean;
  /**
   * What a person is likely to do next.
   */
  actions?: Action[];
  /**
   * The reply that a message or a step comes from. Its deltas are no longer needed.
   */
  replyId?: ReplyId | null;
  attachments?: ShownAttachment[];
  /**
   * The name of the tool that a step calls.
   */
  tool?: string | null;
  question?: Question | null;
  /**
   * The step that a question is about.
   */
  stepId?: EventId | null;
  turn?: TurnResult | null;
  /**
   * What a failed turn, a pause or a warning was caused by.
   */
  errorCode?: ErrorCode | null;
}
export interface ChangedFile {
  path: string;
  status: FileStatus;
}
export interface Location {
  /**
   * The path is relative inside the workspace, and absolute outside it.
   */
  path: string;
  /**
   * Lines are counted from 1.
   */
  line?: number | null;
}
/**
 * A point that a person can revert to, or fork at.
 */
export interface RevertPoint {
  /**
   * This is the `toSequence` of a `revert`.
   */
  sequence: Sequence;
  /**
   * The point lies before a `prompt` or a `revert`, or at a `checkpoint`.
   */
  topic: Topic;
  /**
   * One line for a list of points.
   */
  label: string;
  time: Timestamp;
  /**
   * The whole prompt that a revert takes back, for the person to edit and send again.
   */
  prompt?: string | null;
  turnId?: TurnId | null;
  /**
   * The point undoes a revert that left the conversation as it was, and must do the same.
   */
  filesOnly?: boolean;
  /**
   * The point undoes a revert that left something undone. A revert to this sequence finishes that one instead.
   */
  unfinished?: Sequence | null;
}
/**
 * A command that a client offers as a button, or shows as a hint.
 */
export interface Action {
  /**
   * What it does, such as "Try again".
   */
  label: string;
  /**
   * The command as a person would type it, such as `/resume`.
   */
  command: string;
}
export interface ShownAttachment {
  /**
   * Its kind, name and lines, such as "file quote src/main.rs (lines 3-9)".
   */
  headline: string;
  /**
   * An image comes without its `data`, which the prompt's event has.
   */
  attachment: Attachment;
}
/**
 * Its fields have one-word names, so it reads the same in a request and in an event. Its kind says which
 * of them it has.
 */
export interface Attachment {
  kind: AttachmentKind;
  /**
   * A title for people: that of an issue, say, or the name of a check.
   */
  label?: string | null;
  /**
   * Only a name, but for an image that comes without its `data`.
   */
  path?: string | null;
  /**
   * Only a name: nothing fetches it.
   */
  url?: string | null;
  lines?: Lines | null;
  /**
   * Text that the person did not write.
   */
  quote?: string | null;
  /**
   * The person's own words about it.
   */
  comment?: string | null;
  /**
   * An image, in base64.
   */
  data?: string | null;
}
/**
 * Counted from 1, and inclusive.
 */
export interface Lines {
  start: number;
  end: number;
}
/**
 * How a turn ended.
 */
export interface TurnResult {
  outcome: Outcome;
  reason?: Reason | null;
  startedAt: Timestamp;
  /**
   * The usage includes that of the turn's closed subsessions.
   */
  usage: TokenTotals;
  /**
   * How the turn's last reply ended.
   */
  finish?: Finish | null;
  /**
   * The reply that answered the prompt.
   */
  answerId?: EventId | null;
  /**
   * Another item has said all there is to say, so clients do not draw this one.
   */
  isQuiet?: boolean;
}
export interface RevertPoints {
  sessionId: SessionId;
}
export interface RevertPointList {
  /**
   * The latest point comes first.
   */
  points: RevertPoint[];
}
/**
 * Asks about the whole workspace, or about one session with its subsessions.
 */
export interface GetUsage {
  sessionId?: SessionId | null;
  /**
   * Only requests from this time on are counted.
   */
  since?: Timestamp | null;
  /**
   * The IANA name of the zone whose days are meant. The default is the system's.
   */
  timeZone?: string | null;
}
export interface UsageReport {
  total: UsageRow;
  /**
   * Each list has its rows in the order of their first requests.
   */
  days: UsageRow[];
  sessions: UsageRow[];
  /**
   * The turns are listed only for one session.
   */
  turns: UsageRow[];
  models: UsageRow[];
  /**
   * The keys are `replies`, `subsessions`, `summaries`, `cut replies` and `assist`.
   */
  purposes: UsageRow[];
  /**
   * What fills one session's window now, the largest part first.
   */
  window?: WindowPart[];
  /**
   * The requests of one session that the provider's cache should have served, and did not.
   */
  cacheMisses?: CacheMiss[];
}
export interface UsageRow {
  /**
   * A date such as `2026-01-31`, an id, or a name.
   */
  key: string;
  /**
   * A session's title, or the start of a turn's prompt.
   */
  label?: string;
  requests: number;
  /**
   * The requests whose cost is not known, and so is not in `usage`.
   */
  unpricedRequests: number;
  usage: TokenTotals;
}
export interface WindowPart {
  label: string;
  /**
   * The size is our estimate.
   */
  tokens: number;
}
export interface CacheMiss {
  sessionId: SessionId;
  /**
   * The reply to the request.
   */
  sequence: Sequence;
  time: Timestamp;
  cause: MissCause;
  /**
   * The tokens that had been sent before, and were read again.
   */
  tokens: number;
  /**
   * What they cost, in US dollars, beyond the price of reading them from the cache.
   */
  cost?: number | null;
}
export interface Attach {
  sessionId: SessionId;
  afterSequence?: Sequence | null;
  /**
   * The client is also sent `items`.
   */
  transcript?: boolean | null;
}
export interface Attached {
  sessionId: SessionId;
  sequence: Sequence;
  state: SessionState;
}
export interface Detach {
  sessionId: SessionId;
}
export interface Wait {
  sessionId: SessionId;
  turnId?: TurnId | null;
}
export interface Waited {
  outcome: Outcome;
  turnId: TurnId;
  /**
   * The answer.
   */
  text?: string | null;
  reason?: Reason | null;
  /**
   * Whether its check passed, if the check decided the outcome.
   */
  verified?: boolean | null;
  /**
   * Why it did not succeed, for people.
   */
  message?: string | null;
  approvals?: Approval[];
  /**
   * The questions that are open, permissions included.
   */
  questions?: Question[];
}
export interface Prompt {
  sessionId: SessionId;
  text: string;
  attachments?: unknown[] | null;
  delivery?: Delivery | null;
  model?: string | null;
  onApproval?: OnApproval | null;
  timeoutMs?: number | null;
  /**
   * The turn succeeds only once this command has passed.
   */
  verify?: string | null;
  /**
   * A script waits for the turn's end, so `turn.max_wait` is 15 minutes unless the settings say otherwise.
   */
  blocking?: boolean | null;
  /**
   * The folder that the person is in, relative to the workspace's root. By default it is the client's own.
   */
  folder?: string | null;
}
export interface Accepted {
  sequence: Sequence;
  turnId: TurnId;
}
/**
 * Continues a turn that is paused, was interrupted or failed.
 */
export interface Resume {
  sessionId: SessionId;
}
export interface Interrupt {
  sessionId: SessionId;
  /**
   * Ends only this turn. Without it, queued turns end too.
   */
  turnId?: TurnId | null;
}
/**
 * Ends a command that runs in the background.
 */
export interface StopCommand {
  sessionId: SessionId;
  id: string;
}
export interface OpenPort {
  sessionId: SessionId;
  /**
   * Without one, every port on which the session's commands listen is opened.
   */
  port?: number | null;
  /**
   * Also starts the person's browser, if one port was opened and the client's environment has a browser.
   */
  browser?: boolean | null;
}
export interface OpenedPorts {
  ports: OpenedPort[];
}
export interface OpenedPort {
  /**
   * The port in the sandbox.
   */
  port: number;
  /**
   * Where the server is on this machine. It has the same port if that was free.
   */
  url: string;
}
export interface Approve {
  sessionId: SessionId;
  approvalId: ApprovalId;
  decision: Decision;
  /**
   * Passed to the model with a denial.
   */
  reason?: string | null;
}
/**
 * Answers a question of any kind.
 */
export interface AnswerQuestion {
  sessionId: SessionId;
  questionId: QuestionId;
  /**
   * The id of one of the question's options.
   */
  option?: string | null;
  text?: string | null;
}
export interface Compact {
  sessionId: SessionId;
}
/**
 * Keeps a constraint before the model, word for word, whatever is compacted or reverted.
 */
export interface Pin {
  sessionId: SessionId;
  text: string;
}
export interface Unpin {
  sessionId: SessionId;
  text: string;
}
/**
 * An event, then its source, and so on back to what a client did.
 */
export interface Why {
  sessionId: SessionId;
  eventId: EventId;
}
export interface Context {
  sessionId: SessionId;
  atSequence?: Sequence | null;
}
export interface ContextAt {
  /**
   * The body, byte for byte.
   */
  request: {
    [k: string]: unknown;
  };
  /**
   * Whether it has the hash that the reply recorded.
   */
  exact: boolean;
  /**
   * Of the `ModelReply` that it produced.
   */
  sequence: Sequence;
}
export interface CreateCheckpoint {
  sessionId: SessionId;
  label?: string | null;
}
export interface CheckpointCreated {
  snapshotId: SnapshotId;
  baseSequence: Sequence;
}
export interface Checkpoints {
  sessionId: SessionId;
}
export interface CheckpointList {
  /**
   * The oldest comes first.
   */
  checkpoints: CheckpointSummary[];
}
export interface CheckpointSummary {
  snapshotId: SnapshotId;
  baseSequence: Sequence;
  trigger: Trigger;
  label?: string | null;
  createdAt: Timestamp;
}
export interface Fork {
  sessionId: SessionId;
  atSequence?: Sequence | null;
  title?: string | null;
}
export interface Diff {
  sessionId: SessionId;
  turnId?: TurnId | null;
  /**
   * Files, or folders.
   */
  paths?: string[] | null;
  /**
   * The last path of the page before.
   */
  afterPath?: string | null;
}
export interface DiffPage {
  /**
   * In the order of their paths.
   */
  files: FileDiff[];
  hasMore: boolean;
  warnings?: string[];
}
export interface FileDiff {
  path: string;
  status: FileStatus;
  /**
   * It changed while commands ran, so the change may be someone else's.
   */
  uncertain: boolean;
  /**
   * A unified diff with its headers, or one line on why there is none.
   */
  diff: string;
  /**
   * An id for each hunk that `diff` shows whole, in order, for `revertHunk`.
   */
  hunks?: string[];
  /**
   * The version before the first change, for `fileVersion`. Absent if the file did not exist.
   */
  before?: Digest | null;
  /**
   * The version after the last change. Absent if the file was deleted.
   */
  after?: Digest | null;
}
export interface FileVersion {
  digest: Digest;
}
export interface FileText {
  text: string;
}
export interface Revert {
  sessionId: SessionId;
  toSequence: Sequence;
  dryRun?: boolean | null;
  /**
   * Files, or folders. Choosing some leaves the conversation as it is.
   */
  paths?: string[] | null;
  filesOnly?: boolean | null;
  /**
   * Whether the uncertain files go back too. Without it, a revert that meets any changes nothing.
   */
  includeCommands?: boolean | null;
}
export interface Restoration {
  /**
   * The files that go back. A folder is listed, with a slash at its end, if nothing in it is.
   */
  restored: string[];
  /**
   * Those of `restored` that go back to not existing.
   */
  deleted?: string[];
  /**
   * Those of `restored` that keep someone else's changes to other lines.
   */
  merged?: string[];
  /**
   * The refs, indexes and settings that go back in git's folder, or else that folder itself.
   */
  git?: string[];
  conflicts: string[];
  uncertain: string[];
  /**
   * How many paths each list has no room for.
   */
  more?: MorePaths | null;
  /**
   * There are uncertain files and the request has no `includeCommands`, so nothing is done.
   */
  needsAnswer?: boolean;
  /**
   * Something is left undone: a conflict, an uncertain file, or a change that was not recorded.
   */
  incomplete?: boolean;
  /**
   * Why each conflict is one, and whatever else a person should know.
   */
  warnings?: string[];
  /**
   * Reverting to this undoes the revert. Absent if nothing was done.
   */
  undoSequence?: Sequence | null;
}
export interface MorePaths {
  restored: number;
  conflicts: number;
  uncertain: number;
}
export interface RevertHunk {
  sessionId: SessionId;
  path: string;
  /**
   * One of the `hunks` that a diff gave for this file.
   */
  hunk: string;
  dryRun?: boolean | null;
}
/**
 * Asks for the changes of a session and its subsessions that are neither kept nor rejected.
 */
export interface GetReview {
  sessionId: SessionId;
  /**
   * Files, or folders.
   */
  paths?: string[] | null;
  /**
   * The last path of the page before.
   */
  afterPath?: string | null;
  /**
   * The hunks of this file are placed in this text, and not in the file on disk.
   */
  buffer?: BufferText | null;
}
export interface BufferText {
  path: string;
  text: string;
}
export interface ReviewPage {
  /**
   * In the order of their paths.
   */
  files: ReviewFile[];
  hasMore: boolean;
  /**
   * Both totals are of all pages. A file without hunks counts as one.
   */
  totalFiles: number;
  totalHunks: number;
  /**
   * The totals in words.
   */
  summary: string;
  /**
   * Why nothing can be rejected at the moment.
   */
  cannotReject?: string | null;
  warnings?: string[];
}
export interface ReviewFile {
  path: string;
  status: FileStatus;
  /**
   * Both are numbers of lines.
   */
  added: number;
  removed: number;
  hunks: ReviewHunk[];
  /**
   * Why some or all of the change is in no hunk. It is then kept or rejected with the file.
   */
  note?: string | null;
}
export interface ReviewHunk {
  /**
   * It holds for as long as the hunk's own lines stay as they are.
   */
  id: string;
  /**
   * The first line of `newText` in the file as it is now, from 1. A deletion stood just before this line.
   */
  line: number;
  lineCount: number;
  /**
   * Both texts are whole lines with their ends.
   */
  oldText: string;
  newText: string;
  /**
   * The hunk in unified form, with its header and three lines of context.
   */
  diff: string;
  /**
   * Its size in words, such as "+3 -1".
   */
  label: string;
}
/**
 * Marks a hunk, a file, or with neither all changes as reviewed.
 */
export interface Keep {
  sessionId: SessionId;
  path?: string | null;
  hunk?: string | null;
}
/**
 * Takes a hunk, the unreviewed hunks of a file, or with neither all of them out of the files, and tells the model.
 */
export interface Reject {
  sessionId: SessionId;
  path?: string | null;
  hunk?: string | null;
}
/**
 * Sends one prompt, to which each comment is attached with its hunk.
 */
export interface Comment {
  sessionId: SessionId;
  comments: HunkComment[];
  text?: string | null;
  /**
   * As for `prompt`. They follow the comments.
   */
  attachments?: unknown[] | null;
  delivery?: Delivery | null;
}
export interface HunkComment {
  path: string;
  /**
   * Without one, the comment is on the whole file.
   */
  hunk?: string | null;
  text: string;
}
export interface GetInbox {}
export interface Inbox {
  project: Project;
  /**
   * A session has at most one, and the most urgent comes first.
   */
  entries: InboxEntry[];
  /**
   * How many entries need the person.
   */
  count: number;
  /**
   * How many sessions are at work.
   */
  running: number;
  /**
   * A few words for a status line, such as "2 need you · 1 running". It is empty if there are no entries.
   */
  summary: string;
  /**
   * The session to go to: the first that needs the person, or else the first that runs.
   */
  next?: SessionId | null;
}
export interface Project {
  name: string;
  path: string;
}
export interface InboxEntry {
  /**
   * It is always a root.
   */
  sessionId: SessionId;
  kind: InboxKind;
  needsYou: boolean;
  title: string;
  /**
   * The kind in words, such as "Needs an answer".
   */
  label: string;
  /**
   * One line, such as the question or the reason for a stop.
   */
  detail?: string | null;
  recap?: string | null;
  tone: Tone;
  time: Timestamp;
  /**
   * They are not counted while the session is at work.
   */
  unreviewedFiles: number;
  /**
   * It changes when the entry is news again.
   */
  sequence: Sequence;
  /**
   * The first one opens the session.
   */
  actions: Action[];
}
/**
 * From now on the client is sent `inbox` and `reviewChanged`, whether or not a service runs.
 */
export interface Watch {}
/**
 * Says that the person has had the session before their eyes, as it stands now.
 */
export interface MarkSeen {
  sessionId: SessionId;
}
/**
 * Replaces this front's draft. One with nothing in it deletes that.
 */
export interface SaveDraft {
  /**
   * Without one, the draft is for the session that the next prompt begins.
   */
  sessionId?: SessionId | null;
  front?: Front | null;
  text: string;
  attachments?: unknown[] | null;
  comments?: HunkComment[] | null;
}
/**
 * A front that has no draft of its own for the session takes over the latest of another front.
 */
export interface ReadDraft {
  sessionId?: SessionId | null;
  front?: Front | null;
}
export interface PromptDraft {
  text: string;
  attachments: unknown[];
  comments: HunkComment[];
}
export interface Search {
  /**
   * Each word must occur, in any case. The last may be only the start of one.
   */
  text: string;
  limit?: number | null;
  /**
   * The `cursor` of the page before.
   */
  cursor?: string | null;
}
export interface SearchPage {
  /**
   * The newest comes first.
   */
  hits: SearchHit[];
  /**
   * It is there if more hits may follow.
   */
  cursor?: string | null;
}
export interface SearchHit {
  sessionId: SessionId;
  title: string;
  /**
   * The text is in the last item at or before this position.
   */
  position: Sequence;
  time: Timestamp;
  /**
   * Whose text it is, such as "You" or "Output".
   */
  label: string;
  /**
   * One line around the match.
   */
  snippet: string;
  archived?: boolean;
}
export interface RenameSession {
  sessionId: SessionId;
  title: string;
}
export interface ArchiveSession {
  sessionId: SessionId;
  /**
   * False brings it back.
   */
  archived?: boolean | null;
}
export interface DeleteSession {
  sessionId: SessionId;
}
export interface ExportSession {
  sessionId: SessionId;
  /**
   * Absolute. It must not exist.
   */
  path: string;
}
export interface Exported {
  events: number;
}
export interface ImportSession {
  /**
   * Absolute.
   */
  path: string;
}
export interface SetModel {
  sessionId: SessionId;
  model?: string | null;
  /**
   * `low`, `medium`, `high`, `xhigh`, `max`, or `default` for that of the settings.
   */
  effort?: string | null;
}
export interface SetMode {
  sessionId: SessionId;
  mode: Mode;
}
/**
 * Names the command that must pass before any of the session's turns can succeed.
 */
export interface SetVerify {
  sessionId: SessionId;
  /**
   * Without one, turns are no longer checked.
   */
  command?: string | null;
}
/**
 * Replaces those that were given for this session before. They are held in memory only.
 */
export interface SetMcpServers {
  sessionId: SessionId;
  servers: ClientMcpServer[];
}
/**
 * It has no `Debug`, since `env` may hold secrets.
 */
export interface ClientMcpServer {
  name: string;
  /**
   * The program and its arguments.
   */
  command: string[];
  env?: {
    [k: string]: string;
  } | null;
}
/**
 * Asks each provider that is set up.
 */
export interface Models {}
export interface ModelList {
  /**
   * Each as `provider/model`.
   */
  models: string[];
  default?: string | null;
  /**
   * What is known of each of the models, in the same order.
   */
  details: ModelDetails[];
  /**
   * Why a provider's list is missing.
   */
  warnings: string[];
}
export interface ModelDetails {
  name: string;
  /**
   * The provider lists it. Otherwise only the settings name it.
   */
  isListed: boolean;
  /**
   * The window is in tokens.
   */
  contextWindow?: number | null;
  price?: ListPrice | null;
}
/**
 * US dollars for a million tokens of a short request, without the cache.
 */
export interface ListPrice {
  input: number;
  output: number;
}
export interface Commands {
  /**
   * Only the built-in commands that this front offers are listed.
   */
  front?: Front | null;
}
export interface CommandList {
  /**
   * The person's own commands.
   */
  commands: SlashCommand[];
  builtIn: BuiltInCommand[];
  /**
   * Each says why a file is not among the person's own commands.
   */
  warnings: string[];
}
/**
 * A prompt that begins with `/name` stands for the text of its file.
 */
export interface SlashCommand {
  name: string;
  description: string;
}
export interface BuiltInCommand {
  name: string;
  aliases: string[];
  /**
   * What may follow the name, such as `[POINT]`. It is empty if nothing may.
   */
  arguments: string;
  description: string;
  group: string;
  /**
   * The words to complete after the name.
   */
  values: string[];
  /**
   * The reason of each front that does not offer the command.
   */
  unavailable: {
    acp?: string;
    lsp?: string;
    neovim?: string;
    terminal?: string;
    vscode?: string;
  };
}
export interface RunCommand {
  /**
   * The session that is on show, if there is one.
   */
  sessionId?: SessionId | null;
  /**
   * The whole line, such as `/revert 12 --dry-run`.
   */
  text: string;
  front?: Front | null;
  /**
   * A person wrote the text where prompts are written. Their own command then hides a built-in one, and
   * text that is no command comes back as a prompt to send.
   */
  typed?: boolean | null;
  /**
   * The model of a session that the command has to create.
   */
  model?: string | null;
  /**
   * The front shows `choices` in a list that can be searched, so no list needs to be cut short.
   */
  pickers?: boolean | null;
}
/**
 * What a client does after a command, in the order of the fields.
 */
export interface CommandResult {
  /**
   * The session to show from now on.
   */
  sessionId?: SessionId | null;
  /**
   * The item of that session to scroll to: the last one at or before this position.
   */
  position?: Sequence | null;
  /**
   * Notes to draw. They are in no transcript, so they have no id or position.
   */
  items?: Item[];
  /**
   * Text to put where prompts are written, unsent.
   */
  compose?: string | null;
  /**
   * The prompts that never reached the model. They go before whatever the input holds.
   */
  returned?: string | null;
  /**
   * What was attached to those prompts. It goes before whatever is attached to the input.
   */
  returnedAttachments?: Attachment[];
  choices?: Choices | null;
  action?: FrontAction | null;
  /**
   * The turn that the command began.
   */
  turn?: Accepted | null;
  /**
   * The command has changed something, and its session's events up to this one show what.
   */
  sequence?: Sequence | null;
}
/**
 * A list to pick from.
 */
export interface Choices {
  /**
   * A stable name for the list, such as `sessions`.
   */
  name: string;
  title: string;
  /**
   * Lines that a person should read before they choose.
   */
  detail?: string | null;
  /**
   * The list asks whether to go ahead, so a dialog suits it.
   */
  confirm?: boolean;
  /**
   * The commands of the options name this session's events, and must be run in no other.
   */
  sessionId?: SessionId | null;
  /**
   * There is at least one.
   */
  options: Choice[];
}
export interface Choice {
  label: string;
  /**
   * The command to run when the option is picked.
   */
  command: string;
  /**
   * A few words to show beside the label.
   */
  description?: string | null;
  /**
   * Lines to show under the label.
   */
  detail?: string | null;
  /**
   * The option is the one in force.
   */
  current?: boolean;
  /**
   * The heading that the option stands under.
   */
  section?: string | null;
  /**
   * How many ancestors the option has in a tree.
   */
  depth?: number | null;
  /**
   * Every way to use the option, for a client that has a menu on each row.
   */
  actions?: Action[];
}
/**
 * With no params, it only says what trust would allow.
 */
export interface Trust {
  /**
   * Gives trust, if this is still the `digest` of what it would allow.
   */
  accept?: string | null;
  /**
   * Takes all trust back.
   */
  revoke?: boolean | null;
}
export interface TrustState {
  status: TrustStatus;
  /**
   * All that trust allows, for a person to read.
   */
  allows: string[];
  digest: string;
}
export interface GetAssist {
  sessionId: SessionId;
}
/**
 * Asks a model now, and answers when it has.
 */
export interface GenerateAssist {
  sessionId: SessionId;
  model?: string | null;
}
export interface DismissSuggestion {
  sessionId: SessionId;
  /**
   * With it, a suggestion for any other answer stays.
   */
  forMessageID?: EventId | null;
}
export interface Spawn {
  sessionId: SessionId;
  /**
   * Checked by the first gate, which names the field at fault.
   */
  brief?: {
    [k: string]: unknown;
  };
}
export interface Spawned {
  nodeId: SessionId;
}
export interface Succeed {
  nodeId: SessionId;
  /**
   * Fields that replace those of the old brief.
   */
  patch?: {
    [k: string]: unknown;
  };
  grant?: Grant | null;
}
/**
 * Any session of a tree names the whole.
 */
export interface Tree {
  sessionId: SessionId;
}
export interface TreeView {
  rootId: SessionId;
  /**
   * In the order of their spawns, so a parent comes before its children.
   */
  nodes: NodeView[];
  /**
   * The blocked nodes that have no successor.
   */
  blocked: SessionId[];
  /**
   * The root's and every node's.
   */
  usage: TokenTotals;
}
export interface NodeView {
  nodeId: SessionId;
  parentId: SessionId;
  role: string;
  /**
   * The start of its mission.
   */
  title: string;
  scope: string[];
  status: NodeStatus;
  /**
   * It is running, but stands still until its root or the service goes on.
   */
  held?: boolean;
  claimedAt: Timestamp;
  tokenCap: number;
  tokensUsed?: number | null;
  usage: TokenTotals;
  continues?: SessionId | null;
  successor?: SessionId | null;
  checkpoint?: CheckpointPointer | null;
  /**
   * The latest.
   */
  report?: Report | null;
  /**
   * The latest ones, oldest first.
   */
  reports: Report[];
  /**
   * The rules that a person granted it. A successor has only those that it is granted again.
   */
  grant?: string[];
  /**
   * The rule that would have let a blocked node go on, on top of its `grant`.
   */
  needs?: string | null;
  overlaps?: SessionId[];
}
/**
 * Names a `SubsessionCheckpoint` in the node's own events.
 */
export interface CheckpointPointer {
  eventId: EventId;
  phase: string;
}
export interface Report {
  kind: ReportKind;
  /**
   * In a final one.
   */
  outcome?: ReportOutcome | null;
  summary: string;
  sections?: {
    [k: string]: string;
  };
  blockers?: string[];
}
export interface Handover {
  nodeId: SessionId;
}
export interface HandoverNote {
  text: string;
}
/**
 * The items that some events added or changed, for a client that attached with `transcript`. It comes just
 * before those events.
 */
export interface Items {
  sessionId: SessionId;
  /**
   * The items are as they stood at this event.
   */
  sequence: Sequence;
  /**
   * Each one replaces the item with its id. They are in the order of their positions.
   */
  items: Item[];
  /**
   * A revert has changed which earlier items are `reverted`, so a client that can redraw them reads them again.
   */
  earlierChanged?: boolean;
  /**
   * The state at `sequence`, without a draft, once the client has caught up.
   */
  state?: SessionState | null;
}
/**
 * A piece of the reply that is arriving.
 */
export interface Delta {
  sessionId: SessionId;
  replyId: ReplyId;
  /**
   * The UTF-8 bytes of this reply and kind that came before `text`.
   */
  offset: number;
  kind: DeltaKind;
  text: string;
}
/**
 * The last lines of a command that is running. They take the place of those that came before.
 */
export interface LiveOutput {
  sessionId: SessionId;
  /**
   * The id of the command's item.
   */
  stepId: EventId;
  text: string;
  /**
   * How much the command has printed so far.
   */
  totalBytes: number;
}
/**
 * `review` may have a new answer for this root and its subsessions.
 */
export interface ReviewChanged {
  sessionId: SessionId;
}
/**
 * `tree` has a new answer.
 */
export interface TreeChanged {
  /**
   * The session that the client is attached to.
   */
  sessionId: SessionId;
}
/**
 * A passing trouble that is not an event: a retry, an ignored setting, a journal that cannot be written.
 */
export interface Notice {
  sessionId: SessionId;
  code: ErrorCode;
  message: string;
}
/**
 * The service was stopped on purpose.
 */
export interface Stopping {}
export interface Changes {
  /**
   * The first changes, with source files ahead of the others. A path comes twice if someone else changed it in between.
   */
  files?: PathChange[];
  /**
   * The rest, as versions in the undo store. Each holds a JSON array of changes.
   */
  more?: Digest[];
  counts: ChangeCounts;
  /**
   * They were found by comparing, so some may be someone else's.
   */
  uncertain?: boolean;
  /**
   * Why some changes may be missing, or cannot be undone.
   */
  incomplete?: string | null;
  /**
   * The size of the versions from earlier turns that were dropped to make room.
   */
  evicted_bytes?: number | null;
}
/**
 * A rename is two of these: a deletion and a creation with the same version.
 */
export interface PathChange {
  path: string;
  area: Area;
  /**
   * Absent if nothing had this name.
   */
  before?: Entry | null;
  /**
   * Absent if it was deleted.
   */
  after?: Entry | null;
}
/**
 * What a name holds.
 */
export interface Entry {
  kind: EntryKind;
  /**
   * The content of a file or the target of a link. It is absent for a file whose content is not known.
   */
  version?: Digest | null;
  /**
   * The permission bits. A link has none.
   */
  mode?: number | null;
}
/**
 * How many changes each area has, listed or not. A folder does not count.
 */
export interface ChangeCounts {
  source: number;
  ignored: number;
  git: number;
}
export interface Ending {
  outcome: Outcome;
  reason?: Reason | null;
  message?: string | null;
}
/**
 * What a prompt asks of its own turn.
 */
export interface UserInput {
  content: string;
  origin: Origin;
  attachments?: Attachment[];
  /**
   * Set when the session was busy. An `InputDelivered` then marks where the model first saw it.
   */
  delivery?: Delivery | null;
  /**
   * The session's model from this turn on.
   */
  model?: string | null;
  on_approval?: OnApproval | null;
  /**
   * Counted from the prompt, so time in the queue counts.
   */
  timeout_ms?: number | null;
  /**
   * The turn succeeds only once this command has passed.
   */
  verify?: string | null;
  /**
   * A script waits for the turn's end, so by default the turn does not wait long for its model.
   */
  blocking?: boolean;
  /**
   * The folder that the person was in, if that was below the workspace's root.
   */
  folder?: string | null;
}
export interface InputDelivered {
  input_event_id: EventId;
}
/**
 * The settings that decisions depend on. They are journaled, so the journal explains each decision.
 */
export interface Rules {
  edit: Policy;
  shell: Policy;
  allow?: string[];
  deny?: string[];
  max_steps: number;
  /**
   * The model's window, in tokens. An event of format 1 has it only if the settings gave it.
   */
  context_window?: number | null;
  /**
   * The names of the tools on offer.
   */
  tools: string[];
}
/**
 * Fixes everything in a request but its messages.
 */
export interface ContextEpoch {
  /**
   * `provider/model`.
   */
  model: string;
  api: Api;
  /**
   * Top-level fields of the request's body, such as `temperature`.
   */
  parameters: {
    [k: string]: unknown;
  };
  effort?: Effort | null;
  shape?: RequestShape;
  /**
   * The system prompt then says so.
   */
  planning?: boolean;
  system: Digest;
  /**
   * The project's instructions, which follow the system prompt.
   */
  instructions?: Digest | null;
  /**
   * The system prompt tells of it after the instructions.
   */
  situation?: Situation | null;
  tools: Digest;
  /**
   * They end the system prompt.
   */
  pins?: string[];
  /**
   * The US dollars that a million tokens cost beyond their price from the cache, if that is known.
   */
  cache_miss_price?: number | null;
  /**
   * What all this takes of the model's window.
   */
  estimated_tokens: number;
}
export interface RequestShape {
  /**
   * The most tokens in a reply, for an API that has to be told.
   */
  output_limit?: number | null;
  /**
   * The provider sends requests with the same key to the same cache.
   */
  cache_key?: string | null;
  quirks?: Quirk[];
  /**
   * The provider refused these images, so a sentence stands in for each.
   */
  refused_images?: Digest[];
}
/**
 * What the model is told of its surroundings.
 */
export interface Situation {
  /**
   * The absolute path of the workspace's root.
   */
  workspace: string;
  /**
   * The folder that the person is in, if that is below the root.
   */
  folder?: string | null;
  /**
   * The person's date, as in `2026-03-09`.
   */
  date: string;
  /**
   * The operating system and the processor.
   */
  system: string;
  /**
   * It is absent outside a repository.
   */
  branch?: string | null;
  /**
   * It is absent if git did not say in time.
   */
  modified?: ModifiedFiles | null;
}
/**
 * The files that had uncommitted changes at a session's first prompt.
 */
export interface ModifiedFiles {
  paths: string[];
  /**
   * How many were left out.
   */
  more: number;
}
/**
 * The project's instructions changed within an epoch. They are appended, so the request only grows.
 */
export interface InstructionsChanged {
  /**
   * Empty if they were removed.
   */
  content: string;
  /**
   * If they only grew, the model has the bytes before this place, and is sent the rest.
   */
  added_at?: number | null;
}
/**
 * A whole reply. Its text and calls are the `AgentAction`s committed with it.
 */
export interface ModelReply {
  reply_id: ReplyId;
  request_hash: Digest;
  finish: Finish;
  /**
   * Absent if the provider reported none.
   */
  usage?: Usage | null;
  /**
   * Our own estimate of the request's tokens. It is recorded where a server may cut a request without a word,
   * or gives no count.
   */
  estimated_tokens?: number | null;
  /**
   * What we reckon that it used and cost, if the provider gave no `usage`.
   */
  estimated_usage?: Usage | null;
  opaque?: {
    [k: string]: unknown;
  };
}
export interface Usage {
  /**
   * All input, cached or not.
   */
  input_tokens: number;
  output_tokens: number;
  /**
   * The input that was read from the provider's cache.
   */
  cached_tokens: number;
  /**
   * The input that was written to it.
   */
  cache_write_tokens?: number;
  /**
   * The cost is in US dollars, as the provider reported it or at the price of the time.
   */
  cost?: number | null;
}
/**
 * A reply that never finished, or that could not be used. It may have had no text.
 */
export interface ReplyCut {
  reply_id: ReplyId;
  text: string;
  reason: CutReason;
  /**
   * Providers charge for such a reply too.
   */
  usage?: Usage | null;
  /**
   * The provider did not report all of `usage`.
   */
  is_estimate?: boolean;
}
export interface AgentAction {
  /**
   * Present for a tool call, absent for text.
   */
  call_id?: CallId | null;
  /**
   * A tool's name, or `respond`.
   */
  action_type: string;
  params: unknown;
  /**
   * The arguments as they came, if they were not a JSON object. `params` is then empty.
   */
  malformed?: string | null;
  /**
   * The call is the person's check, which Sidekeep added to the model's reply.
   */
  is_check?: boolean;
  opaque?: {
    [k: string]: unknown;
  };
}
export interface ApprovalRequested {
  approval_id: ApprovalId;
  /**
   * Absent for a question about the turn as a whole.
   */
  call_id?: CallId | null;
  /**
   * What is asked, for people. It holds the whole command.
   */
  summary: string;
  access: Access;
  /**
   * Events of format 1 do not have these.
   */
  cautions?: Caution[] | null;
  diff?: string | null;
  /**
   * The version of the file that `diff` is against.
   */
  before?: Digest | null;
  /**
   * What `always` adds to the workspace's rules.
   */
  rules?: string[];
  /**
   * Present for a host, and for a background command's credential. With no `call_id`, a background command asks,
   * and the question belongs to no turn.
   */
  needed_by?: NeededBy | null;
}
/**
 * The command or the `fetch` that waits for a host.
 */
export interface NeededBy {
  /**
   * `b` and the sequence of the call's `AgentAction`, which is also a background command's id.
   */
  id: string;
  /**
   * The command, or the address of the page.
   */
  text: string;
}
export interface ApprovalResolved {
  approval_id: ApprovalId;
  decision: Answer;
  reason?: string | null;
}
/**
 * What a call wants to know.
 */
export interface QuestionAsked {
  question_id: QuestionId;
  call_id: CallId;
  /**
   * The key names the question within its call, which gets the same answer whenever it asks again.
   */
  key: string;
  /**
   * The question itself.
   */
  title: string;
  /**
   * What a person should read before they answer.
   */
  detail?: string | null;
  options?: QuestionOption[];
  /**
   * Words of the person's own are an answer too. A question with no options always takes them.
   */
  takes_text?: boolean;
  /**
   * The call can go on without an answer, so the question expires, and a new prompt closes it.
   */
  is_optional?: boolean;
  /**
   * An optional question is closed at this time.
   */
  expires_at?: Timestamp | null;
}
export interface QuestionAnswered {
  question_id: QuestionId;
  outcome: QuestionOutcome;
  /**
   * The id of the option that was chosen.
   */
  option?: string | null;
  text?: string | null;
}
/**
 * Announces a call that changes something, before it does.
 */
export interface ToolStarted {
  call_id: CallId;
  access: Access;
  /**
   * Events of format 1 do not have these.
   */
  cautions?: Caution[] | null;
  change?: FileChange | null;
  /**
   * The changes that follow `change`, for a patch of several files.
   */
  more_changes?: FileChange[];
}
/**
 * The two hashes let a restarted service tell, from the file alone, whether the change was made.
 */
export interface FileChange {
  /**
   * With symbolic links resolved. Relative inside the workspace, else absolute.
   */
  path: string;
  /**
   * Absent for a new file.
   */
  before?: Digest | null;
  /**
   * Absent for a file that is deleted.
   */
  after?: Digest | null;
  /**
   * The permission bits of a file that is deleted, or that is made by moving another.
   */
  mode?: number | null;
  /**
   * Unified hunks, for people. A long one is cut.
   */
  diff: string;
}
export interface ToolResult {
  call_id: CallId;
  tool_name: string;
  status: ToolStatus;
  output: string;
  error?: string | null;
  exit_code?: number | null;
  seen?: FileSeen | null;
  /**
   * The other files of a patch.
   */
  also_seen?: FileSeen[];
  /**
   * The picture that a `read` found, or those that an MCP tool gave, in base64.
   */
  images?: string[];
  /**
   * What a command or an MCP tool changed in the workspace, and what undo dropped to make room for the call.
   */
  changes?: Changes | null;
  /**
   * What the person should know of what the call did, in whole sentences. The model reads them in `output`.
   */
  warnings?: string[];
  /**
   * What the rules denied.
   */
  access?: Access | null;
}
/**
 * The version of a file that the model now knows. A `write` over any other version is refused.
 */
export interface FileSeen {
  path: string;
  hash: Digest;
}
export interface SystemError {
  error_code: ErrorCode;
  message: string;
}
/**
 * The constraints that a person has pinned. They reach the model with the next epoch, which they begin.
 */
export interface PinsChanged {
  pins: string[];
}
/**
 * A person asks for a compaction. It is a turn of its own.
 */
export interface CompactionRequested {}
/**
 * Says all that the conversation holds from here on, so nothing earlier need be read to rebuild it.
 */
export interface Compacted {
  cause: CompactionCause;
  /**
   * The earlier events that the conversation is still made of, as inclusive ranges in order.
   */
  kept: [Sequence, Sequence][];
  /**
   * The kept results whose output is left out, in order.
   */
  trimmed: Sequence[];
  summary?: Summary | null;
  /**
   * The versions of files that the model last saw, the oldest first.
   */
  seen: FileSeen[];
}
/**
 * Stands in for what was dropped.
 */
export interface Summary {
  /**
   * Empty if the model gave none.
   */
  text: string;
  /**
   * It takes the place of the message that entered the conversation here.
   */
  through: Sequence;
  usage?: Usage | null;
}
export interface Checkpoint {
  snapshot_id: SnapshotId;
  /**
   * The last event that the snapshot includes.
   */
  base_sequence: Sequence;
  trigger: Trigger;
  label?: string | null;
}
/**
 * What changed between a turn's first command and its end, and was not done by `write` or `edit`. It may
 * be someone else's work. This is of format 1: a call's result now has its own changes.
 */
export interface FilesChanged {
  files: CommandChange[];
  /**
   * Why the list may lack some files.
   */
  incomplete?: string | null;
}
/**
 * A file's way from one version to another.
 */
export interface CommandChange {
  path: string;
  /**
   * Absent if it did not exist.
   */
  before?: Digest | null;
  /**
   * Absent if it was deleted.
   */
  after?: Digest | null;
  /**
   * The permission bits to give it, if it has to be created again.
   */
  mode?: number | null;
  /**
   * The result of the last command that could have made it.
   */
  at: Sequence;
}
/**
 * Announces a revert. If it has `files` or `changes`, a `FilesRestored` follows.
 */
export interface Reverted {
  to_sequence: Sequence;
  /**
   * Whether the conversation goes back too.
   */
  conversation: boolean;
  /**
   * The first of the files that go back, outside git's folder.
   */
  files: FileDelta[];
  more_files?: number;
  /**
   * What goes back in git's folder, as in the answer to the request.
   */
  git?: string[];
  /**
   * All that the revert does. In format 1 it is absent, and `files` has all.
   */
  changes?: Changes | null;
  /**
   * The first of the files that keep their later changes.
   */
  left?: string[];
  /**
   * It leaves something undone.
   */
  incomplete?: boolean;
  /**
   * It takes back only this. `to_sequence` is then the session's latest event before it.
   */
  hunk?: RevertedHunk | null;
  /**
   * It takes back what a person rejected in a review, and these are the first of the files. `to_sequence` is as
   * for a hunk.
   */
  rejected?: RevertedHunk[];
}
/**
 * A file's way from one version to another.
 */
export interface FileDelta {
  path: string;
  /**
   * Absent if it did not exist.
   */
  before?: Digest | null;
  /**
   * Absent if it was deleted.
   */
  after?: Digest | null;
  /**
   * The permission bits to give it, if it has to be created again.
   */
  mode?: number | null;
}
export interface RevertedHunk {
  path: string;
  /**
   * The hunk as the session had made it. A long one is cut.
   */
  diff: string;
}
export interface FilesRestored {
  /**
   * The first of the files that were left as they were after all.
   */
  failed: Unrestored[];
  more_failed?: number;
}
export interface Unrestored {
  path: string;
  reason: string;
}
/**
 * A person has kept changes, which therefore leave the review.
 */
export interface Kept {
  /**
   * Without one, all changes so far are kept.
   */
  path?: string | null;
  /**
   * Without one, all of the file's changes so far are kept.
   */
  part?: KeptPart | null;
}
/**
 * How a file stood once one of its hunks was kept. What differs between the two versions is still to review.
 */
export interface KeptPart {
  reviewed: Digest;
  current: Digest;
  /**
   * How many changes the session and its subsessions had made to the file by then.
   */
  steps: number;
}
/**
 * The whole list.
 */
export interface TodosChanged {
  items: Todo[];
}
/**
 * A field that was switched off is absent.
 */
export interface AssistGenerated {
  /**
   * The answer that it is about.
   */
  for_message_id: EventId;
  recap?: string | null;
  suggestion?: string | null;
  model: string;
  usage?: Usage | null;
}
export interface SuggestionDismissed {
  for_message_id: EventId;
}
/**
 * Its timestamp is the node's claim time.
 */
export interface NodeSpawned {
  node_id: SessionId;
  parent_id: SessionId;
  brief: Brief;
  tools: string[];
  /**
   * It changes nothing, so it owns no files.
   */
  read_only?: boolean;
  /**
   * The siblings whose scope `allowOverlap` let it share.
   */
  overlaps?: SessionId[];
  /**
   * Rules that a person allowed for this node alone.
   */
  grant?: string[];
}
/**
 * All that a child is told. It has one spelling, in methods, tools and events.
 */
export interface Brief {
  briefVersion: number;
  role: string;
  mission: string;
  /**
   * Globs for the files that it may change.
   */
  scope: string[];
  tokenCap: number;
  /**
   * The levels of children that it may have below it.
   */
  depth: number;
  report: ReportSpec;
  /**
   * Commands that must pass before it may report `done`.
   */
  verify?: string[];
  continues?: SessionId | null;
  allowOverlap?: boolean;
}
export interface ReportSpec {
  sections: string[];
  maxTokens: number;
}
/**
 * A progress report.
 */
export interface NodeReported {
  node_id: SessionId;
  report: Report;
}
export interface NodeCheckpointed {
  node_id: SessionId;
  /**
   * The child's `SubsessionCheckpoint`.
   */
  event_id: EventId;
  phase: string;
}
export interface NodeClosed {
  node_id: SessionId;
  status: NodeStatus;
  report: Report;
  /**
   * Absent unless the provider counted them.
   */
  tokens_used?: number | null;
  /**
   * As its providers reported it, resent history included.
   */
  usage: Usage;
  /**
   * The tokens that it sent at no known price, which count against `turn.max_tokens`.
   */
  unpriced_tokens?: number | null;
  /**
   * The grant that would have let a blocked node go on.
   */
  needs?: string | null;
  /**
   * The first of the files that it and its closed children changed. Ignored files and git's own are left out.
   */
  files?: string[];
  has_more_files?: boolean;
}
/**
 * Makes a session a child, and fixes its limits.
 */
export interface Briefed {
  root_id: SessionId;
  node_id: SessionId;
  parent_id: SessionId;
  brief: Brief;
  tools: string[];
  /**
   * It changes nothing, so it owns no files.
   */
  read_only?: boolean;
  /**
   * The siblings whose scope `allowOverlap` let it share.
   */
  overlaps?: SessionId[];
  /**
   * Rules that a person allowed for this node alone.
   */
  grant?: string[];
  /**
   * What a person had approved with `always` in the root.
   */
  inherited?: Access[];
  /**
   * Its predecessor's last checkpoint, which stands until it records one of its own.
   */
  handed_over?: SubsessionCheckpoint | null;
}
export interface SubsessionCheckpoint {
  phase: string;
  status: string;
  decisions: string[];
  next: string[];
}
