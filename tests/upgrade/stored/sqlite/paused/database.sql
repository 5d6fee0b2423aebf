PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE askfirst_migrations (version INTEGER PRIMARY KEY, applied_at DOUBLE PRECISION NOT NULL);
INSERT INTO "askfirst_migrations" VALUES(1,1.79837610888420891758e+09);
CREATE TABLE audit (
    seq INTEGER PRIMARY KEY,
    at DOUBLE PRECISION NOT NULL,
    event TEXT NOT NULL,
    actor TEXT,
    requester TEXT,
    conversation_id BIGINT,
    call_id BIGINT,
    tool TEXT,
    state TEXT,
    digest TEXT NOT NULL,
    hash TEXT NOT NULL
);
INSERT INTO "audit" VALUES(1,1.79837610892529129987e+09,'settings changed',NULL,NULL,NULL,NULL,NULL,NULL,'3f82a1c1c40ac04859d16ddcf1dd4d86ba91f3b3ffffe677ca6eb5b5e33f3ce4','78856d44e5654d6922c4ad563bc126aa731e088c825ce29722e4de7879a8597c');
INSERT INTO "audit" VALUES(2,1.79837610896827459336e+09,'asked','URITA',NULL,1,NULL,NULL,NULL,'3477fb82bb220be3507fd5efde96922031dfbb44b15e494ca7e1058af16e0bfb','9ee62ab52fa8bca48f58cb34e95a26633b171993e259f11806c6a63cfaf14b54');
INSERT INTO "audit" VALUES(3,1.79837610900362896921e+09,'proposed','URITA','URITA',1,1,'credit','approved','e9367983e4f5f21606b8e8ef0b4d7551e3a2dae3e9e3f71f1a66364e901c71c6','6c4011dce7b47a341e6fb0731de005923146b5af222335999b223cf4931dfbcc');
INSERT INTO "audit" VALUES(4,1.79837610902538704875e+09,'running',NULL,'URITA',1,1,'credit','running','8344efe5a43e35a1f38b2534b02d386a925d2e49687dd14e971f0d881c5ec7b6','cfeff84a61e270c5980877fb8ccd69976b164b9d89349e6997120aa1d5992a2a');
INSERT INTO "audit" VALUES(5,1.7983761090468661785e+09,'done',NULL,'URITA',1,1,'credit','done','f03947803fe293e0f95c39f8161ef863f79c7174c1f187a32e4ffb35922f6649','19902c778d4eb3b3f75990e3530a706da9c2fe2f5c3a1285dec92ec6c52da68d');
INSERT INTO "audit" VALUES(6,1.79837610906656122206e+09,'turn ended',NULL,'URITA',1,NULL,NULL,NULL,'bcec53c851150820e9d920b4db024597130fd92e6d88054786b8f115dff1ab19','f87588e3362139026ad95758a00c91875ff7103124a2b59f92d4a3109700a6e4');
INSERT INTO "audit" VALUES(7,1.79837610910026645663e+09,'asked','URITA',NULL,2,NULL,NULL,NULL,'3fd85cfe3f8852542e3b4e8476caa8fe8fc06d377d44553a766eb9746868c841','910136b88ec5ee3ec155ce8b8323021ee5273fe2aa817364f5dcc267ec476383');
INSERT INTO "audit" VALUES(8,1.79837610912160348894e+09,'proposed','URITA','URITA',2,2,'pay','pending','a12e56a59744e94c1806450b56caf7ba02afe18ba16380ab5d02f41bef92a661','6bea92d84da05d4bfeff70cb980c0186b331a85c97c24a9038620cf08d367f60');
INSERT INTO "audit" VALUES(9,1.79837610914800930025e+09,'asked','URITA',NULL,3,NULL,NULL,NULL,'df32c8c1c1fe21e7a668680d9d5735c48e4f99f0f9a8f8f42e4928e92b3106c9','f2b1b6d756669d48420eec08611648508aa6d4aa4eb3f63a1c76153896183aa0');
INSERT INTO "audit" VALUES(10,1.79837610920510935783e+09,'proposed','URITA','URITA',3,3,'credit','pending','520be45a334c5e535cd23920a284b15f69c8acce2393791cfe0579d1f17f789c','27bdb84fbacb7821d62c411aa39cb6d91d588aa2e346809e8af3ab5b63ef5bba');
INSERT INTO "audit" VALUES(11,1.79837610925526833536e+09,'voted','URITA','URITA',3,3,'credit','pending','16ac1c964feeda41e6bf18d8e8f74503f5fd64610a840145e5f31e55f2333bb7','7d0277dbbc7edb1a5a0136c63099027f9573b9104de38f2092353ac63570d90b');
INSERT INTO "audit" VALUES(12,1.79837610925526833536e+09,'approved','URITA','URITA',3,3,'credit','approved','7b438ade240fe135cccf31b3b4b923ee36379d296447a89ac0769463f6d4fd0b','31da9d2ff599f813a338981446ef0337e653ae02f522350d976549c7d124344e');
INSERT INTO "audit" VALUES(13,1.79837610926037836074e+09,'running',NULL,'URITA',3,3,'credit','running','6217a9c7d24d3262e16f8d47c1f60f543c8fc1dc0b29fb1b87771ebd82c2a1f5','2aaff13a5bb02e556f9e891fb91facc0bf6a2d663d21855a31bf56cf19ea6a13');
INSERT INTO "audit" VALUES(14,1.79837610926546502109e+09,'row running',NULL,'URITA',3,3,'credit','running','a7d6d2cc891c356e37ac21b28feed74f7b5c4ada88693243b3f471eee6edc915','7090034db68bfe4e59f120e337e9d59dc19e54d6b301ea131359cb6096c11a98');
INSERT INTO "audit" VALUES(15,1.79837610927314710618e+09,'row done',NULL,'URITA',3,3,'credit','running','e377a93a719a12319638e4ff6f1d741b95d51219072ef41f3ed153d475000a2d','f8c5f85fc0136fe7b368e26b506ed8215e92f2fefe30fded08f197570203baea');
INSERT INTO "audit" VALUES(16,1.79837610927492690081e+09,'row running',NULL,'URITA',3,3,'credit','running','716277b2d427a911188e1d405f001b4acef8000843f6581ed808813ee376fc28','0ee1967d3a478b5efa3c2ac476a57b135448e9602ca133e90b629e08ec78cbb9');
INSERT INTO "audit" VALUES(17,1.79837610999117803573e+09,'paused','UADMIN',NULL,NULL,NULL,NULL,NULL,'dbea4b6c6f8a58d040eac6f56a5bcca98f334ff8daf8410e02985fd09588fb66','830c80c7bb9f1d5bc33392b25fd3542058c819920c832aaecc83b9a8b0d379db');
INSERT INTO "audit" VALUES(18,1.79837611002293968199e+09,'row done',NULL,'URITA',3,3,'credit','running','5bb051cef1f405a1e22590d8e02154495d25d20085421ecce1f80f83d6921c1e','44d25d3462ab213e9be44786bd3401582e91da85ee289e298d6cef6fad2797a2');
INSERT INTO "audit" VALUES(19,1.79837611006407499308e+09,'voted','UFINN','URITA',2,2,'pay','pending','106512c8dbc7524eaf7ddb0e09eefb4d5e861952965cc031231b12d1c63f408a','67b68ff80ce04c392d369f5d6eae2db266800fac8cc5dd781bbad7c41cfa00bb');
INSERT INTO "audit" VALUES(20,1.79837611006407499308e+09,'approved','UFINN','URITA',2,2,'pay','approved','f7075e58e67e73668d2c201b3fecf787f4c136e3d31d5c86b07cc45b61fa213f','c97318592187d26154f5114bd9a2b726aaeb7340643eb7deaf3b88831496a965');
CREATE TABLE audit_content (
    seq INTEGER PRIMARY KEY,
    keep INTEGER NOT NULL,
    salt TEXT NOT NULL,
    content TEXT NOT NULL
);
INSERT INTO "audit_content" VALUES(1,2,'9258b42e60a3932cd01195c0762ceb87','{"on":"start","now":{"budgets":{"user":null,"channel":null,"overall":null},"log":{"sensitive":[],"head_channel":null},"retention":{"conversations":7776000.0,"writes":null},"access":{"guests":"none","external":"none"},"rules":[{"name":"small credits","tools":["credit"],"cap":{"max":"250","sum":"args.amount","period":2592000.0},"action":"allow"},{"tools":["close_account"],"approvers":["finance"],"quorum":2},{"tools":["set_salary"],"private":true,"approvers":["finance"]},{"tools":["credit","pay","reprice"],"approvers":["finance","leads"]}],"roles":{"admins":["UADMIN"],"auditors":[],"finance":["SFINANCE"],"leads":["ULENA"]},"model":"gemini-3.8-flash"},"tools":{"added":{"search_products":"read 30fcc79cee2f5689","check_stock":"read d0777261097f4d1d","look_up_order":"read d3a9c0e3810ebe6b","look_up_customer":"read 94aa0bbe9186ffb8","set_price":"write bc86eac90db4e518","refund_order":"write 6f81a68171036a4f","cancel_refund":"write 86a73adf0b85db4a","delete_customer":"write ec9c481ad92e6eba","email_send":"write f7e454ccec74d680","get_price":"read ede423493828303b","reprice":"write 40d33e7ed7cb6bed","credit":"write b7a12e75d391dbb8","pay":"write 0268b6e8ff3d1002","close_account":"write 6a69321250d6f19b","set_salary":"write c9e5dc4d47b22602"}}}');
INSERT INTO "audit_content" VALUES(2,0,'a014df62ef5ce8f50e9b5de98df1e090','{"turn":1,"channel":"CGENERAL","text":"credit them"}');
INSERT INTO "audit_content" VALUES(3,1,'f79cbac29ca1b91190d7b3672dfa0061','{"revision":1,"cause":"proposed","arguments":{"account":"north","amount":100},"preview":null,"fingerprint":"b7a12e75d391dbb85899f040a31d8a726e39bc10a75b592d97f6cb27457210fb","rule":"rule 1 (small credits)","terms":null,"warning":"","turn":1,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"credit them"}');
INSERT INTO "audit_content" VALUES(4,1,'2058a295a894674a10e215be4099564d','{"revision":1}');
INSERT INTO "audit_content" VALUES(5,1,'ba245808c5f123236e3a5bebb32f3b9b','{"revision":1,"result":{"output":"Receipt for north."},"note":""}');
INSERT INTO "audit_content" VALUES(6,0,'33f1b30c94dd39a29567bcdfbfa62302','{"turn":1,"notice":null}');
INSERT INTO "audit_content" VALUES(7,0,'312b70af4e775c50406fee6b9cf3fb8e','{"turn":2,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(8,1,'55c99d2cb37f96952a56fa04abc85194','{"revision":1,"cause":"proposed","arguments":{"supplier":"mill","amount":70},"preview":null,"fingerprint":"0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":2,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(9,0,'830a444b5643aa8b955021722f69b39a','{"turn":3,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(10,1,'85d138d1f75c69d13bba3d6d83b4a424','{"revision":1,"cause":"proposed","arguments":{"sheet":"rows.csv","rows to apply":4,"rows rejected":2},"preview":{"samples":[{"row":2,"arguments":{"account":"east","amount":10},"change":null},{"row":4,"arguments":{"account":"west","amount":20},"change":null},{"row":6,"arguments":{"account":"centre","amount":30},"change":null},{"row":7,"arguments":{"account":"coast","amount":40},"change":null}],"rejected":[[3,"amount: \"lots\" is not a number. Write it like 1234.50."],[5,"It is the same as row 2."]]},"fingerprint":"b7a12e75d391dbb85899f040a31d8a726e39bc10a75b592d97f6cb27457210fb","rule":"rule 1 (small credits)","terms":{"approvers":["requester"],"seats":[null],"self_approval":true,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":3,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(11,1,'0adbb4918dc995c21db14ed50f8feda5','{"revision":1,"name":"Rita Requester","roles":[]}');
INSERT INTO "audit_content" VALUES(12,1,'68647cc4f2ab83db11890329a906330b','{"revision":1}');
INSERT INTO "audit_content" VALUES(13,1,'30607eb57ac0c14a48bfa2ff42d2ac80','{"revision":1,"approvers":["URITA"]}');
INSERT INTO "audit_content" VALUES(14,1,'c0af1e230ccfa81fdde7caba7ef605ac','{"revision":1,"row":2,"note":"","arguments":{"account":"east","amount":10},"preview":null}');
INSERT INTO "audit_content" VALUES(15,1,'07f4e4cedfe5481b14ce25a67ba3407a','{"revision":1,"row":2,"note":"Receipt for east.","arguments":{"account":"east","amount":10},"preview":null}');
INSERT INTO "audit_content" VALUES(16,1,'a82cb7fc1c8c5d8f98656e25a64be2e8','{"revision":1,"row":4,"note":"","arguments":{"account":"west","amount":20},"preview":null}');
INSERT INTO "audit_content" VALUES(17,2,'f474ff68dc979ae2041b5520914424c9','{"reason":""}');
INSERT INTO "audit_content" VALUES(18,1,'ce2ee312d9aed152ff395f51df697781','{"revision":1,"row":4,"note":"Receipt for west.","arguments":{"account":"west","amount":20},"preview":null}');
INSERT INTO "audit_content" VALUES(19,1,'31c78a7f2af9ad2ef9233c4012e6641a','{"revision":1,"name":"Finn Finance","roles":["finance"]}');
INSERT INTO "audit_content" VALUES(20,1,'ebca4998777491f2ac0b34168b2b3548','{"revision":1}');
CREATE TABLE batch_rows (
    call_id BIGINT NOT NULL REFERENCES calls,
    number INTEGER NOT NULL,
    state TEXT NOT NULL,
    arguments TEXT NOT NULL,
    preview TEXT,
    facts TEXT NOT NULL,
    note TEXT NOT NULL,
    PRIMARY KEY (call_id, number)
);
INSERT INTO "batch_rows" VALUES(3,2,'done','{"account":"east","amount":10}',NULL,'{"args":{"account":"east","amount":10}}','Receipt for east.');
INSERT INTO "batch_rows" VALUES(3,3,'rejected','{"account":"nowhere","amount":"lots"}',NULL,'{}','amount: "lots" is not a number. Write it like 1234.50.');
INSERT INTO "batch_rows" VALUES(3,4,'done','{"account":"west","amount":20}',NULL,'{"args":{"account":"west","amount":20}}','Receipt for west.');
INSERT INTO "batch_rows" VALUES(3,5,'rejected','{"account":"east","amount":10}',NULL,'{}','It is the same as row 2.');
INSERT INTO "batch_rows" VALUES(3,6,'waiting','{"account":"centre","amount":30}',NULL,'{"args":{"account":"centre","amount":30}}','');
INSERT INTO "batch_rows" VALUES(3,7,'waiting','{"account":"coast","amount":40}',NULL,'{"args":{"account":"coast","amount":40}}','');
CREATE TABLE calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id BIGINT NOT NULL REFERENCES conversations,
    requester_id TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    turn_id BIGINT REFERENCES turns,
    step_id BIGINT REFERENCES steps,
    provider_id TEXT,
    link TEXT,
    linked_id BIGINT REFERENCES calls,
    tool TEXT NOT NULL,
    is_write BOOLEAN NOT NULL,
    is_private BOOLEAN NOT NULL,
    is_batch BOOLEAN NOT NULL,
    can_undo BOOLEAN NOT NULL,
    proposed TEXT,
    idempotency_key TEXT NOT NULL,
    state TEXT NOT NULL,
    revision INTEGER NOT NULL,
    digest TEXT,
    approver_ids TEXT NOT NULL DEFAULT '[]',
    decided_by TEXT,
    result TEXT,
    note TEXT NOT NULL DEFAULT '',
    told TEXT,
    created_at DOUBLE PRECISION NOT NULL,
    started_at DOUBLE PRECISION,
    ended_at DOUBLE PRECISION,
    expires_at DOUBLE PRECISION,
    remind_at DOUBLE PRECISION,
    escalate_at DOUBLE PRECISION,
    escalated BOOLEAN NOT NULL DEFAULT FALSE,
    due_at DOUBLE PRECISION,
    deadline DOUBLE PRECISION,
    approved_at DOUBLE PRECISION,
    sensitive TEXT NOT NULL,
    is_erased BOOLEAN NOT NULL DEFAULT FALSE
);
INSERT INTO "calls" VALUES(1,1,'URITA','CGENERAL',1,1,'0c05e215',NULL,NULL,'credit',1,0,0,0,'{"account":"north","amount":100}','b615d2df-9662-46dd-ac01-840d9c71417d','done',1,'0d37fe2ba394488a6c14ccf7a434fad8bd22f1fa29322dcf5b8ee6eac5d2a665','[]',NULL,'{"output":"Receipt for north."}','','{"output":"Receipt for north."}',1.79837610900264191623e+09,1.79837610902501320833e+09,1.7983761090458667279e+09,1.79846250900249671937e+09,NULL,NULL,0,NULL,NULL,NULL,'[]',0);
INSERT INTO "calls" VALUES(2,2,'URITA','CGENERAL',2,3,'6f5817bd',NULL,NULL,'pay',1,0,0,0,'{"supplier":"mill","amount":70}','0eec48fa-638b-461d-9f6b-f57c17fc3202','approved',1,'0f5650fd075f183b6beadf4ea57b688d22ff503b7fdbb31253ccc9191237ee02','["UFAY","UFINN","ULENA"]','UFINN',NULL,'',NULL,1.79837610912059473996e+09,NULL,NULL,1.79846250912040042874e+09,1.79841930912040042877e+09,NULL,0,1.79846250912040042874e+09,NULL,1.79837611006382584568e+09,'[]',0);
INSERT INTO "calls" VALUES(3,3,'URITA','CGENERAL',3,4,'0ce4d688',NULL,NULL,'credit',1,0,1,0,'{"file":"rows.csv","tool":"credit","columns":{"account":"account","amount":"amount"}}','0427f4bd-9e25-47f5-b17b-d48e06c706a1','running',1,'157a0d119060e1e81dacbff815ec9da3c232793c836c99468e90fb8447e3fc51','["URITA"]','URITA',NULL,'',NULL,1.79837610920396447186e+09,1.7983761092601788044e+09,NULL,1798462509.20385,1798419309.20385,NULL,0,NULL,NULL,1.79837610925496578211e+09,'[]',0);
CREATE TABLE cards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    call_id BIGINT NOT NULL REFERENCES calls,
    recipient TEXT NOT NULL,
    conversation_id BIGINT REFERENCES conversations,
    channel_id TEXT,
    thread_ts TEXT,
    message_ts TEXT,
    drawn TEXT NOT NULL DEFAULT '',
    failed BOOLEAN NOT NULL DEFAULT FALSE,
    UNIQUE (call_id, recipient)
);
INSERT INTO "cards" VALUES(1,1,'CGENERAL',1,'CGENERAL','1798376108.966819','1798376109.038774','6b1dd0ff3365acc8691301aac3ebebfd5b64b1942c39363567543868a615cca7',0);
INSERT INTO "cards" VALUES(2,2,'CGENERAL',2,'CGENERAL','1798376109.095363','1798376109.133982','9da4f0f770fa3bd197748bc4484cf07d43c72a7a03cec7a2e1a0fe9ea0823c4f',0);
INSERT INTO "cards" VALUES(4,3,'CGENERAL',3,'CGENERAL','1798376109.146976','1798376109.209381','e9173dfd1b3ac930a46f4a38660cd8d8a97801cd648bce8640490ef2411f5a19',0);
CREATE TABLE charges (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    call_id BIGINT NOT NULL REFERENCES calls,
    cap TEXT NOT NULL,
    bucket TEXT NOT NULL,
    amount TEXT NOT NULL,
    UNIQUE (call_id, cap, bucket)
);
INSERT INTO "charges" VALUES(1,1,'10fba0ccc569f031a11240aabe5a30c9','','100');
INSERT INTO "charges" VALUES(3,3,'10fba0ccc569f031a11240aabe5a30c9','','100');
CREATE TABLE clicks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    call_id BIGINT NOT NULL,
    revision INTEGER NOT NULL,
    seal TEXT NOT NULL,
    user_id TEXT NOT NULL,
    action TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    thread_ts TEXT,
    message_ts TEXT NOT NULL,
    reason TEXT NOT NULL,
    arguments TEXT
);
CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel_id TEXT NOT NULL,
    thread_ts TEXT,
    is_direct BOOLEAN NOT NULL,
    is_private BOOLEAN NOT NULL DEFAULT FALSE,
    listener_id TEXT,
    active_at DOUBLE PRECISION NOT NULL DEFAULT 0,
    window_from BIGINT NOT NULL DEFAULT 0,
    created_at DOUBLE PRECISION NOT NULL,
    UNIQUE (channel_id, thread_ts)
);
INSERT INTO "conversations" VALUES(1,'CGENERAL','1798376108.966819',0,0,'URITA',1.79837610906617546076e+09,0,1.79837610896776843071e+09);
INSERT INTO "conversations" VALUES(2,'CGENERAL','1798376109.095363',0,0,'URITA',1.79837610910025477413e+09,0,1.79837610909638023377e+09);
INSERT INTO "conversations" VALUES(3,'CGENERAL','1798376109.146976',0,0,'URITA',1.79837610914800286295e+09,0,1.79837610914776468281e+09);
CREATE TABLE feedback (
    turn_id BIGINT NOT NULL REFERENCES turns,
    user_id TEXT NOT NULL,
    is_good BOOLEAN NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (turn_id, user_id)
);
CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "marks" VALUES('governance','{"budgets":{"user":null,"channel":null,"overall":null},"log":{"sensitive":[],"head_channel":null},"retention":{"conversations":7776000.0,"writes":null},"access":{"guests":"none","external":"none"},"rules":[{"name":"small credits","tools":["credit"],"cap":{"max":"250","sum":"args.amount","period":2592000.0},"action":"allow"},{"tools":["close_account"],"approvers":["finance"],"quorum":2},{"tools":["set_salary"],"private":true,"approvers":["finance"]},{"tools":["credit","pay","reprice"],"approvers":["finance","leads"]}],"roles":{"admins":["UADMIN"],"auditors":[],"finance":["SFINANCE"],"leads":["ULENA"]},"model":"gemini-3.8-flash","tools":{"search_products":"read 30fcc79cee2f5689","check_stock":"read d0777261097f4d1d","look_up_order":"read d3a9c0e3810ebe6b","look_up_customer":"read 94aa0bbe9186ffb8","set_price":"write bc86eac90db4e518","refund_order":"write 6f81a68171036a4f","cancel_refund":"write 86a73adf0b85db4a","delete_customer":"write ec9c481ad92e6eba","email_send":"write f7e454ccec74d680","get_price":"read ede423493828303b","reprice":"write 40d33e7ed7cb6bed","credit":"write b7a12e75d391dbb8","pay":"write 0268b6e8ff3d1002","close_account":"write 6a69321250d6f19b","set_salary":"write c9e5dc4d47b22602"}}');
INSERT INTO "marks" VALUES('retention','[499548.0,7776000,null]');
CREATE TABLE material (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id BIGINT NOT NULL REFERENCES turns,
    form TEXT NOT NULL,
    author_id TEXT NOT NULL,
    name TEXT NOT NULL,
    text TEXT NOT NULL,
    media_type TEXT NOT NULL,
    data BLOB NOT NULL
);
INSERT INTO "material" VALUES(1,3,'sheet','URITA','rows.csv','A table of 6 rows. Columns: ["account","amount"]
["east","10"]
["nowhere","lots"]
["west","20"]
["east","10"]
["centre","30"]
["coast","40"]','',X'7B22636F6C756D6E73223A205B226163636F756E74222C2022616D6F756E74225D2C2022726F7773223A205B5B322C205B2265617374222C20223130225D5D2C205B332C205B226E6F7768657265222C20226C6F7473225D5D2C205B342C205B2277657374222C20223230225D5D2C205B352C205B2265617374222C20223130225D5D2C205B362C205B2263656E747265222C20223330225D5D2C205B372C205B22636F617374222C20223430225D5D5D2C20227469746C65223A2022227D');
CREATE TABLE orders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    form_id TEXT NOT NULL UNIQUE,
    user_id TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    place_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL
);
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tag TEXT NOT NULL,
    lane TEXT NOT NULL,
    purpose TEXT NOT NULL,
    subject_id BIGINT NOT NULL,
    text TEXT NOT NULL,
    mention TEXT,
    details TEXT,
    parts_sent INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0
);
CREATE TABLE revisions (
    call_id BIGINT NOT NULL REFERENCES calls,
    number INTEGER NOT NULL,
    cause TEXT NOT NULL,
    arguments TEXT NOT NULL,
    digest TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    description TEXT NOT NULL,
    preview TEXT,
    facts TEXT NOT NULL,
    rule TEXT NOT NULL,
    terms TEXT,
    editors TEXT NOT NULL,
    edited_by TEXT,
    warning TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (call_id, number)
);
INSERT INTO "revisions" VALUES(1,1,'proposed','{"account":"north","amount":100}','0d37fe2ba394488a6c14ccf7a434fad8bd22f1fa29322dcf5b8ee6eac5d2a665','b7a12e75d391dbb85899f040a31d8a726e39bc10a75b592d97f6cb27457210fb','Give an account some credit.',NULL,'{"args":{"account":"north","amount":100}}','rule 1 (small credits)',NULL,'[]',NULL,'',1.79837610900321555134e+09);
INSERT INTO "revisions" VALUES(2,1,'proposed','{"supplier":"mill","amount":70}','0f5650fd075f183b6beadf4ea57b688d22ff503b7fdbb31253ccc9191237ee02','0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1','Pay a supplier.',NULL,'{"args":{"supplier":"mill","amount":70}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837610912133717537e+09);
INSERT INTO "revisions" VALUES(3,1,'proposed','{"sheet":"rows.csv","rows to apply":4,"rows rejected":2}','157a0d119060e1e81dacbff815ec9da3c232793c836c99468e90fb8447e3fc51','b7a12e75d391dbb85899f040a31d8a726e39bc10a75b592d97f6cb27457210fb','Give an account some credit.','{"samples":[{"row":2,"arguments":{"account":"east","amount":10},"change":null},{"row":4,"arguments":{"account":"west","amount":20},"change":null},{"row":6,"arguments":{"account":"centre","amount":30},"change":null},{"row":7,"arguments":{"account":"coast","amount":40},"change":null}],"rejected":[[3,"amount: \"lots\" is not a number. Write it like 1234.50."],[5,"It is the same as row 2."]]}','{"args":{"rows":"ce18e7adf5de8cf0aaeee5dbbf9f7bea38959e267f9bae5cd8e3e184a2c3dd11"}}','rule 1 (small credits)','{"approvers":["requester"],"seats":[null],"self_approval":true,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837610920462608338e+09);
CREATE TABLE spending (
    day BIGINT NOT NULL,
    spender TEXT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (day, spender)
);
INSERT INTO "spending" VALUES(20814,'URITA',6854);
INSERT INTO "spending" VALUES(20814,'CGENERAL',6854);
INSERT INTO "spending" VALUES(20814,'*',6854);
CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id BIGINT NOT NULL REFERENCES turns,
    text TEXT NOT NULL,
    raw TEXT NOT NULL,
    model TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL
);
INSERT INTO "steps" VALUES(1,1,'','{"role":"model","parts":[{"functionCall":{"name":"credit","args":{"account":"north","amount":100},"id":"0c05e215"},"thoughtSignature":"EmnCHVNZw4h/kgwEDKUS0HRc3+i2zSh+ST9LUKov1HPEhbZ64/DXbw=="}]}','gemini-3.8-flash',1.79837610899867129327e+09);
INSERT INTO "steps" VALUES(2,1,'Noted.','{"role":"model","parts":[{"text":"Noted.","thoughtSignature":"ipuQQ/v3VI5dcJF5cCu2PwaSXtgPKlFnK4OfGEjCm5QR6G0MNdBVVQ=="}]}','gemini-3.8-flash',1.79837610906603193277e+09);
INSERT INTO "steps" VALUES(3,2,'','{"role":"model","parts":[{"functionCall":{"name":"pay","args":{"supplier":"mill","amount":70},"id":"6f5817bd"},"thoughtSignature":"SNAige6fcGpSbLxpyB1BJp0LMLUGYPE96tRz+1Q9Jtu2XBNJa8oUig=="}]}','gemini-3.8-flash',1.79837610911996722217e+09);
INSERT INTO "steps" VALUES(4,3,'','{"role":"model","parts":[{"functionCall":{"name":"apply_sheet","args":{"file":"rows.csv","tool":"credit","columns":{"account":"account","amount":"amount"}},"id":"0ce4d688"},"thoughtSignature":"++5pePoENr8PxJdIVbn770llcmuzrD24iayyYhARpMN+8sZ6D2WF3g=="}]}','gemini-3.8-flash',1.79837610920332860954e+09);
CREATE TABLE switches (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "switches" VALUES('paused:','UADMIN');
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id BIGINT NOT NULL REFERENCES conversations,
    requester_id TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    thread_ts TEXT,
    message_ts TEXT,
    place BIGINT NOT NULL,
    text TEXT NOT NULL DEFAULT '',
    enclosed TEXT,
    has_material BOOLEAN NOT NULL DEFAULT FALSE,
    call_id BIGINT,
    outcome TEXT,
    state TEXT NOT NULL,
    steps INTEGER NOT NULL DEFAULT 0,
    heading TEXT NOT NULL DEFAULT '',
    notice TEXT,
    omitted BOOLEAN NOT NULL DEFAULT FALSE,
    left_id BIGINT,
    is_erased BOOLEAN NOT NULL DEFAULT FALSE,
    created_at DOUBLE PRECISION NOT NULL,
    ended_at DOUBLE PRECISION,
    UNIQUE (channel_id, message_ts)
);
INSERT INTO "turns" VALUES(1,1,'URITA','CGENERAL','1798376108.966819','1798376108.966819',1798376108966819,'credit them',NULL,0,NULL,NULL,'done',2,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610896796178819e+09,1.79837610906641650202e+09);
INSERT INTO "turns" VALUES(2,2,'URITA','CGENERAL','1798376109.095363','1798376109.095363',1798376109095363,'please do it',NULL,0,NULL,NULL,'waiting',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.7983761090967385769e+09,NULL);
INSERT INTO "turns" VALUES(3,3,'URITA','CGENERAL','1798376109.146976','1798376109.146976',1798376109146976,'please do it',NULL,1,NULL,NULL,'waiting',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837610914788222308e+09,NULL);
CREATE TABLE usage (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id BIGINT NOT NULL,
    user_id TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    model TEXT NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    thinking_tokens BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    at DOUBLE PRECISION NOT NULL
);
INSERT INTO "usage" VALUES(1,1,'URITA','CGENERAL','gemini-3.8-flash',1568,45,0,0,1798376108.99879);
INSERT INTO "usage" VALUES(2,1,'URITA','CGENERAL','gemini-3.8-flash',1654,25,0,0,1.79837610906613850595e+09);
INSERT INTO "usage" VALUES(3,2,'URITA','CGENERAL','gemini-3.8-flash',1568,44,0,0,1.79837610912002348901e+09);
INSERT INTO "usage" VALUES(4,3,'URITA','CGENERAL','gemini-3.8-flash',1889,61,0,0,1.79837610920338058476e+09);
CREATE TABLE votes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    call_id BIGINT NOT NULL,
    revision INTEGER NOT NULL,
    user_id TEXT NOT NULL,
    action TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    UNIQUE (call_id, revision, user_id, action),
    FOREIGN KEY (call_id, revision) REFERENCES revisions
);
INSERT INTO "votes" VALUES(1,3,1,'URITA','approve',1.79837610925483369823e+09);
INSERT INTO "votes" VALUES(2,2,1,'UFINN','approve',1.79837611006373524662e+09);
CREATE INDEX turns_by_conversation ON turns (conversation_id, place);
CREATE INDEX turns_by_requester ON turns (requester_id, created_at);
CREATE INDEX turns_by_age ON turns (created_at) WHERE NOT is_erased;
CREATE INDEX turns_unfinished ON turns (conversation_id, place) WHERE state <> 'done';
CREATE INDEX material_by_turn ON material (turn_id);
CREATE INDEX material_by_author ON material (author_id);
CREATE INDEX steps_by_turn ON steps (turn_id);
CREATE INDEX usage_by_time ON usage (at);
CREATE INDEX calls_by_turn ON calls (turn_id);
CREATE INDEX calls_by_state ON calls (state, tool);
CREATE INDEX calls_by_requester ON calls (requester_id, id);
CREATE INDEX calls_by_tool ON calls (tool, id);
CREATE INDEX calls_by_conversation ON calls (conversation_id);
CREATE INDEX calls_by_age ON calls (is_erased, is_write, created_at);
CREATE INDEX calls_by_link ON calls (linked_id) WHERE linked_id IS NOT NULL;
CREATE INDEX calls_unsettled ON calls (digest)
    WHERE state IN ('pending', 'approved', 'running', 'unknown');
CREATE INDEX calls_due ON calls (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX clicks_by_call ON clicks (call_id, id);
CREATE INDEX charges_by_bucket ON charges (cap, bucket);
CREATE INDEX outbox_by_lane ON outbox (lane, id);
CREATE INDEX outbox_postponed ON outbox (not_before) WHERE not_before > 0;
CREATE INDEX orders_untaken ON orders (id) WHERE tool <> '';
CREATE INDEX audit_by_time ON audit (at);
CREATE INDEX audit_by_call ON audit (call_id) WHERE call_id IS NOT NULL;
CREATE INDEX audit_by_actor ON audit (actor, seq, tool, state) WHERE actor IS NOT NULL;
CREATE INDEX audit_by_requester ON audit (requester, seq, tool, state) WHERE requester IS NOT NULL;
CREATE INDEX audit_by_tool ON audit (tool, seq, state) WHERE tool IS NOT NULL;
CREATE INDEX audit_by_state ON audit (state, seq) WHERE state IS NOT NULL;
CREATE INDEX audit_content_by_keep ON audit_content (keep, seq);
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit
    BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_is_never_cut BEFORE DELETE ON audit
    BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('conversations',3);
INSERT INTO "sqlite_sequence" VALUES('turns',3);
INSERT INTO "sqlite_sequence" VALUES('steps',4);
INSERT INTO "sqlite_sequence" VALUES('usage',4);
INSERT INTO "sqlite_sequence" VALUES('calls',3);
INSERT INTO "sqlite_sequence" VALUES('charges',3);
INSERT INTO "sqlite_sequence" VALUES('cards',4);
INSERT INTO "sqlite_sequence" VALUES('outbox',11);
INSERT INTO "sqlite_sequence" VALUES('material',1);
INSERT INTO "sqlite_sequence" VALUES('clicks',2);
INSERT INTO "sqlite_sequence" VALUES('votes',2);
COMMIT;
