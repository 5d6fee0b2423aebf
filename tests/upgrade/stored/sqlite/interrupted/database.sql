PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE askfirst_migrations (version INTEGER PRIMARY KEY, applied_at DOUBLE PRECISION NOT NULL);
INSERT INTO "askfirst_migrations" VALUES(1,1.79837611173725199706e+09);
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
INSERT INTO "audit" VALUES(1,1.7983761117910830974e+09,'settings changed',NULL,NULL,NULL,NULL,NULL,NULL,'a9c1966a74d3df47b888aef8bb7a017737b385ea570ed0f61b5d91d91f54e47c','4147a3b36b8af3d31838e71337ef501bf05d53365c1065221480f6879d9e46c3');
INSERT INTO "audit" VALUES(2,1.79837611181591105462e+09,'asked','URITA',NULL,1,NULL,NULL,NULL,'e2a707f19a086d5c2f20c3be13e73828259ab8777c8752f8cd9166652d96296d','f4992f8ec0e384839946b69c9cd6616a6b2d90b28ae1c64ddaa35190954dcf83');
INSERT INTO "audit" VALUES(3,1.79837611184399771696e+09,'proposed','URITA','URITA',1,1,'pay','pending','ac3fccf3de68c5f070d626268852ed7efa7db9dcbd47323899e0bf8e7ff2cd8f','c6958d1689ee940ec077859ce406176d89c084dff45652fc4a554450a8bbe6cd');
INSERT INTO "audit" VALUES(4,1.79837611187252497668e+09,'asked','URITA',NULL,2,NULL,NULL,NULL,'4aee1d06cc7b94bb2bf3947776df9f60be3966b3d25518173b763b022f290d69','fd76efe83381696b0df4cb5cf05497331d4a384fe1d63bb3bf55c3591653954d');
INSERT INTO "audit" VALUES(5,1.7983761118935308456e+09,'proposed','URITA','URITA',2,2,'close_account','pending','048bc3244a682f3355f010a71e84f80ce10fa0e91940adcba8dc4716381f60ff','8c2971b29cced3850443f74b30e96327468c5c6458d49f7b78943d04b39a8d19');
INSERT INTO "audit" VALUES(6,1798376111.93549,'asked','URITA',NULL,3,NULL,NULL,NULL,'0a1d6407611d442ea3c693bca02e0bdb9866549902092a17eab8549afaf4aa70','87f91c91ad4dafdf08d3e7be918808d4e8d113b770944a09252f0a5c761db4fb');
INSERT INTO "audit" VALUES(7,1.79837611200647115704e+09,'proposed','URITA','URITA',3,3,'reprice','pending','134ea128dda39360f86c436fad73384ec060e0503a125b0ef62b7e1570a4e120','f1a4bf68d7db2358302800ea3698109bc434b2e8c291d336e1521a6c3c834c72');
INSERT INTO "audit" VALUES(8,1.79837611207370471951e+09,'voted','UFINN','URITA',2,2,'close_account','pending','db9fcbc4bde7b27d672fe01db49e301a3b0dae14f920c5f9794f96664356523c','f18b7193518407fcb0587eac5c24b026cf105359d86724a17f81b337cf48711a');
INSERT INTO "audit" VALUES(9,1.79837611213725852973e+09,'voted','UFAY','URITA',2,2,'close_account','pending','5a53a38ec70c7155126e98ef0df070d15c821a1608506bc4cc9d1476c20fc5e7','1a477c0cfadd9dc75c65061d080c5968a26c910fcb81acc2a7a2c6c39dafe837');
INSERT INTO "audit" VALUES(10,1.79837611213725852973e+09,'approved','UFAY','URITA',2,2,'close_account','approved','a3e11b9998b9986e478c15d644d3e3ee0e74cf8d29d9b8bc10d48d789f1a31de','c5bac7e1c303e2cbe3641d706f56b4d2f35a7fc89eb53317bc9f16f36c388015');
INSERT INTO "audit" VALUES(11,1.79837611215332126611e+09,'voted','UFINN','URITA',3,3,'reprice','pending','a6f654712685c66cae819d55bc4db4c1636cdc298fcae8d063bdb0f66e20b00b','6532de2b0208111e73aa185ee096af9a2c04041f615fce88db5e5687ebd7492f');
INSERT INTO "audit" VALUES(12,1.79837611215332126611e+09,'approved','UFINN','URITA',3,3,'reprice','approved','759bac87a9e64612d978521b47a0a506d6daa8471c871c1f7ab151f377ae09c0','0aee30afee1644d8fdf5b4c6ecf497fee5f9ef8d8f0b7790edb598bad37f8a2c');
INSERT INTO "audit" VALUES(13,1.79837611217744445797e+09,'running',NULL,'URITA',2,2,'close_account','running','09043756dad8097b951662460517e2a29f2664c34e97bac149c1e772f7edf86d','16819d421a8f1c5b601a1cb22cec0b651a56067d17de126481a8e74835794019');
INSERT INTO "audit" VALUES(14,1.79837611221977329255e+09,'running',NULL,'URITA',3,3,'reprice','running','b8ba282959172001ff7a364953f335488cb9f102e0a5d1f8d5e06a3e50bad28b','831d03ca74f2f58cb65a013e7755fdb42311c327febcb16f9a36b9b8f4ca6c0c');
INSERT INTO "audit" VALUES(15,1.7983761122589309216e+09,'row running',NULL,'URITA',3,3,'reprice','running','9556161ba5a146a1201d371902c7b34447cce29e9d882d0792217c7fe4e417d2','e612a75dc2bf2e865807fa3e0ecc1fd2ffe55cf7ea6b9d0bba6f7aefd434e615');
INSERT INTO "audit" VALUES(16,1.79837611227500534052e+09,'row done',NULL,'URITA',3,3,'reprice','running','9f214c5cc935ce7a7512ff0af05258492783b8ef98cd1e227c5effdb2b640266','03fcb099749016cf1336327cf9833d9588d4102566d35dadb33e921a327de277');
INSERT INTO "audit" VALUES(17,1.7983761122922022343e+09,'row running',NULL,'URITA',3,3,'reprice','running','a3153f6e54149bcb8b950c82bb060acd7a7c789c41adf89e68b616fa606166e6','9e562f30e1c09c5b20df7552d0cecfe887a7381c2acb0b429f40b27f2507f5d5');
INSERT INTO "audit" VALUES(18,1.79837611292333769794e+09,'asked','URITA',NULL,4,NULL,NULL,NULL,'024dc2945d72f4de46e4458daee0e4f3d990ebc8ae125ed92c097bc993436f39','6ff15fd55cd94abab4d691ba0a7c6a8ae0c10febebe21b3d7a0960adc653261c');
INSERT INTO "audit" VALUES(19,1.79837611295216274259e+09,'turn ended',NULL,'URITA',4,NULL,NULL,NULL,'ca0b5cb3048fc506eb67dc41cd8ee0e53fae586b6efed82b1287cc5602c78cda','cf1e685608d720441aaf24980b95aabb3d478a0a0bea934c2c360b44871811c4');
INSERT INTO "audit" VALUES(20,1.79837611300645899771e+09,'asked','URITA',NULL,5,NULL,NULL,NULL,'c0fc801cab42462b37e39bb3f848ffd75d6b2104d0910685b5724b8ca4dae0ff','ce52c6e9ebff5b90bde4b8aaa772ce3caadec961e1ee2b6593d03ff53ea26983');
INSERT INTO "audit" VALUES(21,1.79837611303762125972e+09,'turn ended',NULL,'URITA',5,NULL,NULL,NULL,'fc34d4314477550c727008140d85190397ff6b6cb3cc0098c9292b07cb01659e','8112381eb477f3f1c956cbd4e42adf814f859fe9b188c6335306d1bebbefc70a');
INSERT INTO "audit" VALUES(22,1.79837611307534408567e+09,'asked','URITA',NULL,6,NULL,NULL,NULL,'7b86a00f7e34ed040cf9d6a22c4cdb51bec8530cb8c8d6a55589a889f581805a','81ee0dedc87835d24b69039186314afd83b43ce4afea7cbdbf03a54468f3261c');
INSERT INTO "audit" VALUES(23,1.7983761131028468609e+09,'proposed','URITA','URITA',6,4,'pay','pending','96c895941e2b21dfa082043da0b1ea6cc2a83e0faa4df5b4d10029a282909844','82d0848229e5b917f098042e4eb7cb27b299f12a2bccfcca57ec6a8da94a64d5');
CREATE TABLE audit_content (
    seq INTEGER PRIMARY KEY,
    keep INTEGER NOT NULL,
    salt TEXT NOT NULL,
    content TEXT NOT NULL
);
INSERT INTO "audit_content" VALUES(1,2,'22b22509808382a5649cb936fbf9f6e6','{"on":"start","now":{"budgets":{"user":null,"channel":null,"overall":null},"log":{"sensitive":[],"head_channel":null},"retention":{"conversations":7776000.0,"writes":null},"access":{"guests":"none","external":"none"},"rules":[{"name":"small credits","tools":["credit"],"cap":{"max":"250","sum":"args.amount","period":2592000.0},"action":"allow"},{"tools":["close_account"],"approvers":["finance"],"quorum":2},{"tools":["set_salary"],"private":true,"approvers":["finance"]},{"tools":["credit","pay","reprice"],"approvers":["finance","leads"]}],"roles":{"admins":["UADMIN"],"auditors":[],"finance":["SFINANCE"],"leads":["ULENA"]},"model":"gemini-3.8-flash"},"tools":{"added":{"search_products":"read 30fcc79cee2f5689","check_stock":"read d0777261097f4d1d","look_up_order":"read d3a9c0e3810ebe6b","look_up_customer":"read 94aa0bbe9186ffb8","set_price":"write bc86eac90db4e518","refund_order":"write 6f81a68171036a4f","cancel_refund":"write 86a73adf0b85db4a","delete_customer":"write ec9c481ad92e6eba","email_send":"write f7e454ccec74d680","get_price":"read ede423493828303b","reprice":"write 40d33e7ed7cb6bed","credit":"write b7a12e75d391dbb8","pay":"write 0268b6e8ff3d1002","close_account":"write 6a69321250d6f19b","set_salary":"write c9e5dc4d47b22602"}}}');
INSERT INTO "audit_content" VALUES(2,0,'d66ee9ff03e1f8613965af656af6637f','{"turn":1,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(3,1,'442e753267598793130835c296a93d6d','{"revision":1,"cause":"proposed","arguments":{"supplier":"mill","amount":70},"preview":null,"fingerprint":"0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":1,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(4,0,'7dfc047a9c4bb241d8689d730d8ea642','{"turn":2,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(5,1,'a93aad20945f7c9a6da26ce407ee4c26','{"revision":1,"cause":"proposed","arguments":{"account":"acme"},"preview":null,"fingerprint":"6a69321250d6f19bb3de4751de31bc0fd74934938330f224a67e73cb2465a55d","rule":"rule 2","terms":{"approvers":["finance"],"seats":[null,null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":2,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(6,0,'c922b1e831b834ef3d4ed95f9238b742','{"turn":3,"channel":"CGENERAL","text":"please do it"}');
INSERT INTO "audit_content" VALUES(7,1,'597240faebaf0a2a1658f4c735eba99c','{"revision":1,"cause":"proposed","arguments":{"sheet":"rows.csv","rows to apply":3,"rows rejected":0},"preview":{"samples":[{"row":2,"arguments":{"sku":"cup","cents":110},"change":{"before":{"cents":500},"after":{"cents":110}}},{"row":3,"arguments":{"sku":"mug","cents":120},"change":{"before":{"cents":500},"after":{"cents":120}}},{"row":4,"arguments":{"sku":"bowl","cents":130},"change":{"before":{"cents":500},"after":{"cents":130}}}],"rejected":[]},"fingerprint":"40d33e7ed7cb6bedc770d18b66557fe06ef9682f52fb08c43c6771320dd30111","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":3,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"please do it"}');
INSERT INTO "audit_content" VALUES(8,1,'0bf5d7896059564c75e5da2b38b9cd95','{"revision":1,"name":"Finn Finance","roles":["finance"]}');
INSERT INTO "audit_content" VALUES(9,1,'b2dce89ed86f53f4290609517fb3407e','{"revision":1,"name":"Fay Finance","roles":["finance"]}');
INSERT INTO "audit_content" VALUES(10,1,'0be3891bd180a1c3df92acdedfca4385','{"revision":1}');
INSERT INTO "audit_content" VALUES(11,1,'b4c26ae20e694bdb88277b89484efe3a','{"revision":1,"name":"Finn Finance","roles":["finance"]}');
INSERT INTO "audit_content" VALUES(12,1,'514e6ac3901c4871a8b6abafc8a06e5a','{"revision":1}');
INSERT INTO "audit_content" VALUES(13,1,'2232113a55352d1b2750fe687d88f56f','{"revision":1,"approvers":["UFINN","UFAY"]}');
INSERT INTO "audit_content" VALUES(14,1,'b96fbdd09c0c62eef05f61f59aa15d40','{"revision":1,"approvers":["UFINN"]}');
INSERT INTO "audit_content" VALUES(15,1,'a78ab4c0ea38d4b98afb97ab5be84e9a','{"revision":1,"row":2,"note":"","arguments":{"sku":"cup","cents":110},"preview":{"before":{"cents":500},"after":{"cents":110}}}');
INSERT INTO "audit_content" VALUES(16,1,'735dbf84cbd2cbe366f424bc93019d39','{"revision":1,"row":2,"note":"Receipt for cup.","arguments":{"sku":"cup","cents":110},"preview":{"before":{"cents":500},"after":{"cents":110}}}');
INSERT INTO "audit_content" VALUES(17,1,'cf71a42abf00c5b026d5ada9b2204f17','{"revision":1,"row":3,"note":"","arguments":{"sku":"mug","cents":120},"preview":{"before":{"cents":500},"after":{"cents":120}}}');
INSERT INTO "audit_content" VALUES(18,0,'a9e3ab86bcc764c24a6453bf975b4f80','{"turn":4,"channel":"CGENERAL","text":"answered once"}');
INSERT INTO "audit_content" VALUES(19,0,'4d4932f4faa72e68be7df6128b1aa432','{"turn":4,"notice":null}');
INSERT INTO "audit_content" VALUES(20,0,'bb23ceda6186d899765532c56d65b720','{"turn":5,"channel":"CGENERAL","text":"never answered"}');
INSERT INTO "audit_content" VALUES(21,0,'49e0a928d0c536c1c4d9c879c4958cc4','{"turn":5,"notice":null}');
INSERT INTO "audit_content" VALUES(22,0,'279086b985de46912c0b96726acd0d8c','{"turn":6,"channel":"CGENERAL","text":"never shown"}');
INSERT INTO "audit_content" VALUES(23,1,'7ff9eae6bbcd6e44508ae9efaddb4fc4','{"revision":1,"cause":"proposed","arguments":{"supplier":"farm","amount":40},"preview":null,"fingerprint":"0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1","rule":"rule 4","terms":{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]},"warning":"","turn":6,"link":null,"linked":null,"is_write":true,"channel":"CGENERAL","note":"","words":"never shown"}');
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
INSERT INTO "batch_rows" VALUES(3,2,'done','{"sku":"cup","cents":110}','{"before":{"cents":500},"after":{"cents":110}}','{"args":{"sku":"cup","cents":110},"before":{"cents":500},"after":{"cents":110}}','Receipt for cup.');
INSERT INTO "batch_rows" VALUES(3,3,'running','{"sku":"mug","cents":120}','{"before":{"cents":500},"after":{"cents":120}}','{"args":{"sku":"mug","cents":120},"before":{"cents":500},"after":{"cents":120}}','');
INSERT INTO "batch_rows" VALUES(3,4,'waiting','{"sku":"bowl","cents":130}','{"before":{"cents":500},"after":{"cents":130}}','{"args":{"sku":"bowl","cents":130},"before":{"cents":500},"after":{"cents":130}}','');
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
INSERT INTO "calls" VALUES(1,1,'URITA','CGENERAL',1,1,'1c86aa9f',NULL,NULL,'pay',1,0,0,0,'{"supplier":"mill","amount":70}','551e0f30-99b0-4351-ac86-cdfcf55c4ba9','pending',1,'0f5650fd075f183b6beadf4ea57b688d22ff503b7fdbb31253ccc9191237ee02','["UFAY","UFINN","ULENA"]',NULL,NULL,'',NULL,1.79837611184310817722e+09,NULL,NULL,1.79846251184299278256e+09,1.7984193118429927826e+09,NULL,0,1.7984193118429927826e+09,NULL,NULL,'[]',0);
INSERT INTO "calls" VALUES(2,2,'URITA','CGENERAL',2,2,'3be590ab',NULL,NULL,'close_account',1,0,0,0,'{"account":"acme"}','4bf4d33a-35c3-4543-a8c1-429a00fe012c','running',1,'94bfbd6aefa7bc727179a434a82c18e8d34dcabea2845c1007975859ab6ad71e','["UFAY","UFINN"]','UFAY',NULL,'',NULL,1798376111.8924,1.79837611217698788643e+09,NULL,1.79846251189230465885e+09,1.79841931189230465892e+09,NULL,0,NULL,1.79837615217698621752e+09,1.79837611213671469683e+09,'[]',0);
INSERT INTO "calls" VALUES(3,3,'URITA','CGENERAL',3,3,'a81a353a',NULL,NULL,'reprice',1,0,1,0,'{"file":"rows.csv","tool":"reprice","columns":{"sku":"sku","cents":"cents"}}','480ef84a-9ca8-437a-b6e1-d036bab600b5','running',1,'a2a573ac31920c0a454a2d46d3b0248e0513011b2384456e58bdf45f901d8186','["UFAY","UFINN","ULENA"]','UFINN',NULL,'',NULL,1.79837611200531578064e+09,1.79837611221946668624e+09,NULL,1.79846251200518441205e+09,1.79841931200518441195e+09,NULL,0,NULL,1.79837615229219388961e+09,1.79837611215295124049e+09,'[]',0);
INSERT INTO "calls" VALUES(4,6,'URITA','CGENERAL',6,6,'b8f75b1f',NULL,NULL,'pay',1,0,0,0,'{"supplier":"farm","amount":40}','1c55ae29-925a-4e13-88d0-57c0ed58be2f','pending',1,'d4cb2771df86b2aa0294f2837305c5cbb1f5271e2df488607139a6d4cd801aba','["UFAY","UFINN","ULENA"]',NULL,NULL,'',NULL,1.79837611310213851931e+09,NULL,NULL,1.79846251310203289986e+09,1.79841931310203289985e+09,NULL,0,1.79841931310203289985e+09,NULL,NULL,'[]',0);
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
INSERT INTO "cards" VALUES(1,1,'CGENERAL',1,'CGENERAL','1798376111.814651','1798376111.862665','8419014e5a66d1c6d32cfe5fabfea31b3e27bc62b3bd505811b5d956bf8da074',0);
INSERT INTO "cards" VALUES(3,2,'CGENERAL',2,'CGENERAL','1798376111.871528','1798376111.906408','c4d77b4dbceb52adc2a66a121fe5dff6244f9b6eb4f2b6aec916592c5faed6f1',0);
INSERT INTO "cards" VALUES(5,3,'CGENERAL',3,'CGENERAL','1798376111.934369','1798376112.029716','8dd16dbba0d98fca40f85b925d403329146e9843eedc99ed45b8783a2b39d80d',0);
INSERT INTO "cards" VALUES(7,4,'CGENERAL',6,NULL,NULL,NULL,'',0);
CREATE TABLE charges (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    call_id BIGINT NOT NULL REFERENCES calls,
    cap TEXT NOT NULL,
    bucket TEXT NOT NULL,
    amount TEXT NOT NULL,
    UNIQUE (call_id, cap, bucket)
);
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
INSERT INTO "clicks" VALUES(4,1,1,'60a7b6e5dcbd1707','UFINN','approve','CGENERAL','1798376111.814651','1798376111.862665','',NULL);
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
INSERT INTO "conversations" VALUES(1,'CGENERAL','1798376111.814651',0,0,'URITA',1.79837611181590342518e+09,0,1.79837611181536221501e+09);
INSERT INTO "conversations" VALUES(2,'CGENERAL','1798376111.871528',0,0,'URITA',1.79837611187251830103e+09,0,1.79837611187222766876e+09);
INSERT INTO "conversations" VALUES(3,'CGENERAL','1798376111.934369',0,0,'URITA',1.79837611193548202511e+09,0,1.79837611193516612052e+09);
INSERT INTO "conversations" VALUES(4,'CGENERAL','1798376112.922152',0,0,'URITA',1.79837611295185422896e+09,0,1.79837611292311048503e+09);
INSERT INTO "conversations" VALUES(5,'CGENERAL','1798376112.981414',0,0,'URITA',1798376113.03737,0,1.79837611300618529317e+09);
INSERT INTO "conversations" VALUES(6,'CGENERAL','1798376113.070424',0,0,'URITA',1.79837611307533764845e+09,0,1.79837611307509803769e+09);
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
INSERT INTO "material" VALUES(1,3,'sheet','URITA','rows.csv','A table of 3 rows. Columns: ["sku","cents"]
["cup","110"]
["mug","120"]
["bowl","130"]','',X'7B22636F6C756D6E73223A205B22736B75222C202263656E7473225D2C2022726F7773223A205B5B322C205B22637570222C2022313130225D5D2C205B332C205B226D7567222C2022313230225D5D2C205B342C205B22626F776C222C2022313330225D5D5D2C20227469746C65223A2022227D');
CREATE TABLE orders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    form_id TEXT NOT NULL UNIQUE,
    user_id TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    place_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL
);
INSERT INTO "orders" VALUES(1,'V1798376112101574','URITA','CGENERAL','CGENERAL','credit','{"account":"north","amount":100}');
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
INSERT INTO "outbox" VALUES(13,'b3789ef3ae664f8e','CGENERAL','answer',4,'This answer reached Slack.',NULL,'{"turn":4}',0,1,1.79837611347963905331e+09);
INSERT INTO "outbox" VALUES(14,'ca6b9c818d17040e','CGENERAL','answer',5,'This answer never reached Slack.',NULL,'{"turn":5}',0,0,0.0);
INSERT INTO "outbox" VALUES(15,'9759a26a4b55836a','CGENERAL','card',7,'',NULL,NULL,0,0,0.0);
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
INSERT INTO "revisions" VALUES(1,1,'proposed','{"supplier":"mill","amount":70}','0f5650fd075f183b6beadf4ea57b688d22ff503b7fdbb31253ccc9191237ee02','0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1','Pay a supplier.',NULL,'{"args":{"supplier":"mill","amount":70}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837611184369635577e+09);
INSERT INTO "revisions" VALUES(2,1,'proposed','{"account":"acme"}','94bfbd6aefa7bc727179a434a82c18e8d34dcabea2845c1007975859ab6ad71e','6a69321250d6f19bb3de4751de31bc0fd74934938330f224a67e73cb2465a55d','Close an account for good.',NULL,'{"args":{"account":"acme"}}','rule 2','{"approvers":["finance"],"seats":[null,null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837611189330697056e+09);
INSERT INTO "revisions" VALUES(3,1,'proposed','{"sheet":"rows.csv","rows to apply":3,"rows rejected":0}','a2a573ac31920c0a454a2d46d3b0248e0513011b2384456e58bdf45f901d8186','40d33e7ed7cb6bedc770d18b66557fe06ef9682f52fb08c43c6771320dd30111','Change one product''s price.','{"samples":[{"row":2,"arguments":{"sku":"cup","cents":110},"change":{"before":{"cents":500},"after":{"cents":110}}},{"row":3,"arguments":{"sku":"mug","cents":120},"change":{"before":{"cents":500},"after":{"cents":120}}},{"row":4,"arguments":{"sku":"bowl","cents":130},"change":{"before":{"cents":500},"after":{"cents":130}}}],"rejected":[]}','{"args":{"rows":"6685acb42e3b0679886c468899852ccab270603f19bc4fc9084daa87d9c78bab"}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837611200600624083e+09);
INSERT INTO "revisions" VALUES(4,1,'proposed','{"supplier":"farm","amount":40}','d4cb2771df86b2aa0294f2837305c5cbb1f5271e2df488607139a6d4cd801aba','0268b6e8ff3d100222dfdb9c46700b7ccb8c990c176476f99a915ba72dbe6da1','Pay a supplier.',NULL,'{"args":{"supplier":"farm","amount":40}}','rule 4','{"approvers":["finance","leads"],"seats":[null],"self_approval":false,"expires_after":86400.0,"send_to":"thread","escalate_after":null,"escalate_to":[],"also":[]}','[]',NULL,'',1.79837611310262656207e+09);
CREATE TABLE spending (
    day BIGINT NOT NULL,
    spender TEXT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (day, spender)
);
INSERT INTO "spending" VALUES(20814,'URITA',9956);
INSERT INTO "spending" VALUES(20814,'CGENERAL',9956);
INSERT INTO "spending" VALUES(20814,'*',9956);
CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id BIGINT NOT NULL REFERENCES turns,
    text TEXT NOT NULL,
    raw TEXT NOT NULL,
    model TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL
);
INSERT INTO "steps" VALUES(1,1,'','{"role":"model","parts":[{"functionCall":{"name":"pay","args":{"supplier":"mill","amount":70},"id":"1c86aa9f"},"thoughtSignature":"bhQ2x0GUMXRbMKx1cRwFvkL0BQ/rxac0BAKIuupw2D+unoVsbmHVmA=="}]}','gemini-3.8-flash',1.79837611184235739714e+09);
INSERT INTO "steps" VALUES(2,2,'','{"role":"model","parts":[{"functionCall":{"name":"close_account","args":{"account":"acme"},"id":"3be590ab"},"thoughtSignature":"3outsfM9MY73gS8Zkp8P6mtpBmqmsYgqvkC1rKhu3nNJd6MWSZ8KqQ=="}]}','gemini-3.8-flash',1.79837611189204502103e+09);
INSERT INTO "steps" VALUES(3,3,'','{"role":"model","parts":[{"functionCall":{"name":"apply_sheet","args":{"file":"rows.csv","tool":"reprice","columns":{"sku":"sku","cents":"cents"}},"id":"a81a353a"},"thoughtSignature":"z/LE4V3J+Q0HCDk5GTC8+yw/0fETdoQelFbRr3tsFeNHC3l03o5+Xw=="}]}','gemini-3.8-flash',1.79837611200469946865e+09);
INSERT INTO "steps" VALUES(4,4,'This answer reached Slack.','{"role":"model","parts":[{"text":"This answer reached Slack.","thoughtSignature":"lr2dVDij4MdCAZ3Aq+hLdZGusJXpl+x6w2OLGblaSBvlNRmzdoFbdg=="}]}','gemini-3.8-flash',1.79837611295172476767e+09);
INSERT INTO "steps" VALUES(5,5,'This answer never reached Slack.','{"role":"model","parts":[{"text":"This answer never reached Slack.","thoughtSignature":"dEL+xAg/BUXaUHY5gwMM1LCpDwRrTcWtaZ9H64ana22HZ0uYa85Zsw=="}]}','gemini-3.8-flash',1.79837611303720808024e+09);
INSERT INTO "steps" VALUES(6,6,'','{"role":"model","parts":[{"functionCall":{"name":"pay","args":{"supplier":"farm","amount":40},"id":"b8f75b1f"},"thoughtSignature":"EGvB8TpIYtp8zY04c8B5eO8MeU9bk1hWbllyGbu4KA7nz9c9LxZ+sg=="}]}','gemini-3.8-flash',1.79837611310175538061e+09);
CREATE TABLE switches (name TEXT PRIMARY KEY, value TEXT NOT NULL);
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
INSERT INTO "turns" VALUES(1,1,'URITA','CGENERAL','1798376111.814651','1798376111.814651',1798376111814651,'please do it',NULL,0,NULL,NULL,'waiting',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1798376111.81559,NULL);
INSERT INTO "turns" VALUES(2,2,'URITA','CGENERAL','1798376111.871528','1798376111.871528',1798376111871528,'please do it',NULL,0,NULL,NULL,'waiting',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837611187235832214e+09,NULL);
INSERT INTO "turns" VALUES(3,3,'URITA','CGENERAL','1798376111.934369','1798376111.934369',1798376111934369,'please do it',NULL,1,NULL,NULL,'waiting',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837611193527936934e+09,NULL);
INSERT INTO "turns" VALUES(4,4,'URITA','CGENERAL','1798376112.922152','1798376112.922152',1798376112922152,'answered once',NULL,0,NULL,NULL,'done',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837611292322182652e+09,1.79837611295205187797e+09);
INSERT INTO "turns" VALUES(5,5,'URITA','CGENERAL','1798376112.981414','1798376112.981414',1798376112981414,'never answered',NULL,0,NULL,NULL,'done',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837611300632119184e+09,1.79837611303748488422e+09);
INSERT INTO "turns" VALUES(6,6,'URITA','CGENERAL','1798376113.070424','1798376113.070424',1798376113070424,'never shown',NULL,0,NULL,NULL,'waiting',1,'[From "Rita Requester" (URITA, rita@example.com) on Sunday 2026-12-27 19:55, Asia/Jakarta]',NULL,0,NULL,0,1.79837611307521247861e+09,NULL);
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
INSERT INTO "usage" VALUES(1,1,'URITA','CGENERAL','gemini-3.8-flash',1568,44,0,0,1.79837611184244537351e+09);
INSERT INTO "usage" VALUES(2,2,'URITA','CGENERAL','gemini-3.8-flash',1568,43,0,0,1.79837611189208674425e+09);
INSERT INTO "usage" VALUES(3,3,'URITA','CGENERAL','gemini-3.8-flash',1865,58,0,0,1.79837611200476527213e+09);
INSERT INTO "usage" VALUES(4,4,'URITA','CGENERAL','gemini-3.8-flash',1568,30,0,0,1.79837611295182180407e+09);
INSERT INTO "usage" VALUES(5,5,'URITA','CGENERAL','gemini-3.8-flash',1569,31,0,0,1.79837611303733682635e+09);
INSERT INTO "usage" VALUES(6,6,'URITA','CGENERAL','gemini-3.8-flash',1568,44,0,0,1.79837611310179877285e+09);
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
INSERT INTO "votes" VALUES(1,2,1,'UFINN','approve',1.79837611207348227505e+09);
INSERT INTO "votes" VALUES(2,2,1,'UFAY','approve',1.79837611213654494286e+09);
INSERT INTO "votes" VALUES(3,3,1,'UFINN','approve',1.79837611215278267862e+09);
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
INSERT INTO "sqlite_sequence" VALUES('conversations',6);
INSERT INTO "sqlite_sequence" VALUES('turns',6);
INSERT INTO "sqlite_sequence" VALUES('steps',6);
INSERT INTO "sqlite_sequence" VALUES('usage',6);
INSERT INTO "sqlite_sequence" VALUES('calls',4);
INSERT INTO "sqlite_sequence" VALUES('cards',8);
INSERT INTO "sqlite_sequence" VALUES('outbox',16);
INSERT INTO "sqlite_sequence" VALUES('material',1);
INSERT INTO "sqlite_sequence" VALUES('clicks',4);
INSERT INTO "sqlite_sequence" VALUES('votes',3);
INSERT INTO "sqlite_sequence" VALUES('orders',1);
COMMIT;
